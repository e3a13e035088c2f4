#include <cmath>

#include "api/handles.h"
#include "base/json.h"
#include "engine/tuning.h"

using namespace linnet;

struct linnet_tuning {
  Verdict verdict;
  std::string report, profile;
};

linnet_status linnet_tune(linnet_model* model, const linnet_tune_options* options, linnet_tuning** tuning,
                          linnet_error* error) {
  constexpr double kMostSeconds = 24 * 60 * 60;
  return guarded(error, [&]() -> Status {
    LINNET_TRY(require_pointer(static_cast<void*>(tuning), "tuning"));
    *tuning = nullptr;
    LINNET_TRY(require_pointer(model, "model"));
    LINNET_ASSIGN(const auto given, read_struct(options, "linnet_tune_options"));
    if (std::isnan(given.seconds) || given.seconds < 0 || given.seconds > kMostSeconds)
      return fail(ErrorCode::kInvalidArgument, "seconds must be from 0 to ", kMostSeconds, ", not ",
                  given.seconds);
    LINNET_ASSIGN(const SessionOptions session, session_options_of(given.session));
    const ProgressCallback progress = [&](const Progress& at) {
      return !given.on_progress ||
             given.on_progress(given.user, static_cast<double>(at.done) / std::max<double>(at.total, 1));
    };
    LINNET_ASSIGN(TuningOutcome outcome, tune_model(model->model, session, given.seconds, progress));
    const Verdict verdict = outcome.tuning.verdict();
    Json report = outcome.tuning.report();
    report["seconds"] = outcome.seconds;
    report["key"] = outcome.profile.to_json()["key"];
    outcome.profile.key.build.clear();
    *tuning =
        new linnet_tuning{verdict, dump_json(report),
                          verdict == Verdict::kInconclusive ? "" : dump_json(outcome.profile.to_json(), 2)};
    return {};
  });
}

void linnet_tuning_close(linnet_tuning* tuning) {
  delete tuning;
}

linnet_verdict linnet_tuning_verdict(const linnet_tuning* tuning) {
  return static_cast<linnet_verdict>(tuning ? tuning->verdict : Verdict::kInconclusive);
}

linnet_text linnet_tuning_report(const linnet_tuning* tuning) {
  return to_c(tuning ? std::string_view(tuning->report) : "");
}

linnet_text linnet_tuning_profile(const linnet_tuning* tuning) {
  return to_c(tuning ? std::string_view(tuning->profile) : "");
}

linnet_status linnet_engine_add_profile(linnet_engine* engine, linnet_text profile, linnet_error* error) {
  return guarded(error, [&]() -> Status {
    LINNET_TRY(require_pointer(engine, "engine"));
    LINNET_ASSIGN(const std::string_view text, view_of(profile, "profile"));
    LINNET_ASSIGN(Profile parsed, within("the profile", Profile::parse(text)));
    engine->engine->profiles().add(std::move(parsed));
    return {};
  });
}
