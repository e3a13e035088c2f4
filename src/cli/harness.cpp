#include "cli/harness.h"

#include "base/json.h"
#include "cli/console.h"
#include "cli/subprocess.h"
#include "store/system.h"

namespace linnet::cli {
namespace {

// The one place where adb's user may write and run programs.
constexpr std::string_view kDeviceFolder = "/data/local/tmp/linnet";

std::string on_device(std::string_view name) {
  return concat(kDeviceFolder, '/', name);
}

// Beside this program, as a package has it, or where `make arm64` leaves it.
Path usual_device_program() {
  std::error_code ignored;
  const Path folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  if (is_present(folder / "linnet-arm64")) return folder / "linnet-arm64";
  return ((folder.empty() ? Path("build") : folder / "../..") / "arm64/bin/linnet").lexically_normal();
}

Status check_device_program(const Path& path) {
  const Result<File> file = File::open(path);
  if (!file.ok())
    return fail(file.error().code, file.error().message, "\n`make arm64` builds it, or --program names it");
  std::array<uint8_t, 20> header{};
  constexpr uint8_t kArm64 = 183;
  if (file->read_at(0, header).ok() && text_of(header).starts_with("\177ELF") && header[18] == kArm64)
    return {};
  return fail(ErrorCode::kInvalidArgument, path.string(), " is not a Linux program for arm64");
}

class Adb {
 public:
  explicit Adb(const DeviceOptions& device) : device_(device) {}

  // Returns what it printed. `doing` is for messages.
  Result<std::string> run(std::string_view doing, const std::vector<std::string>& arguments) const {
    const std::vector<std::string> words = command(arguments);
    if (device_.is_dry_run) {
      LINNET_TRY(print(escaped(shell_words(words)) + '\n'));
      return "";
    }
    tell(doing);
    LINNET_ASSIGN(Finished finished,
                  within("adb, from Android's platform tools, is needed", run_program(words)));
    if (finished.status == 0) return std::move(finished.output);
    if (!finished.output.empty()) tell(finished.output.substr(0, 1000));
    return failure(doing, concat("exit status ", finished.status));
  }

  Result<std::string> shell(std::string_view doing, const std::vector<std::string>& words) const {
    return run(doing, {"shell", shell_words(words)});
  }

  // It skips a file that is there already.
  Status push(std::string_view doing, const Path& file, const std::string& to) const {
    LINNET_TRY(run(doing, {"push", "--sync", std::filesystem::absolute(file).string(), to}));
    return {};
  }

  Error failure(std::string_view doing, std::string_view sign) const {
    const Result<Finished> state = run_program(command({"get-state"}));
    if (!state.ok() || state->status != 0 || !state->output.starts_with("device"))
      return fail(ErrorCode::kIo, "the device ", device_.serial, " was out of reach while ", doing,
                  "; see `adb devices`");
    return fail(ErrorCode::kIo, "the device ", device_.serial, " failed while ", doing, " (", sign, ')');
  }

 private:
  std::vector<std::string> command(const std::vector<std::string>& arguments) const {
    const std::string program = environment_variable("ADB");
    std::vector<std::string> words = {program.empty() ? "adb" : program, "-s", device_.serial};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  }

  const DeviceOptions& device_;
};

}  // namespace

Result<Json> run_on_device(const Home& home, const char* command, const Path& model,
                           const RuntimeOptions& runtime, const DeviceOptions& device) {
  const Path program = device.program.empty() ? usual_device_program() : Path(device.program);
  if (!device.is_dry_run) LINNET_TRY(check_device_program(program));
  const Adb adb(device);
  const std::vector<std::string> linnet = {"env", "LINNET_HOME=" + on_device("home"), on_device("linnet")};
  const auto linnet_with = [&](const std::vector<std::string>& arguments) {
    std::vector<std::string> words = linnet;
    words.insert(words.end(), arguments.begin(), arguments.end());
    return words;
  };
  // The device trusts what this user does. A file's name there comes from its contents and signer.
  std::vector<std::tuple<Path, std::string, std::string>> signed_files;
  for (const Path& file : {model, Path(runtime.lora)}) {
    if (file.empty()) continue;
    LINNET_ASSIGN(const Container container, open_container(home, file, Check::kHashedTrusted));
    const std::string signer = to_hex(container.signer());
    signed_files.emplace_back(
        file,
        on_device(concat(to_hex(container.identity()).substr(0, 16), '-', signer.substr(0, 8), ".linnet")),
        signer);
  }

  LINNET_ASSIGN(const std::string machine, adb.shell("looking at its CPU", {"uname", "-m"}));
  if (!device.is_dry_run && !machine.starts_with("aarch64") && !machine.starts_with("armv8"))
    return fail(ErrorCode::kUnsupported, "the device ", device.serial, " is ",
                machine.substr(0, machine.find_first_of("\r\n")), ", not arm64");
  LINNET_TRY(adb.shell("making a folder", {"mkdir", "-p", std::string(kDeviceFolder)}));
  LINNET_TRY(adb.push("pushing the program", program, on_device("linnet")));
  LINNET_TRY(adb.shell("letting it run", {"chmod", "755", on_device("linnet")}));
  for (const auto& [file, there, signer] : signed_files) {
    LINNET_TRY(adb.push("pushing " + file.string(), file, there));
    LINNET_TRY(adb.shell("trusting its signer", linnet_with({"keys", "trust", signer})));
  }
  std::vector<std::string> arguments = {command, std::get<1>(signed_files[0]), "--json"};
  std::ranges::copy_if(device.flags, std::back_inserter(arguments), [](const std::string& flag) {
    return !flag.starts_with("--lora=") && !flag.starts_with("--profile=");
  });
  if (signed_files.size() > 1) arguments.push_back("--lora=" + std::get<1>(signed_files[1]));
  if (!runtime.profile.empty()) {
    LINNET_TRY(adb.push("pushing the profile", runtime.profile, on_device("profile.json")));
    arguments.push_back("--profile=" + on_device("profile.json"));
  }
  const std::string doing = concat("running ", command);
  LINNET_ASSIGN(const std::string output, adb.shell(doing, linnet_with(arguments)));
  if (device.is_dry_run) return Json();
  // Some versions of adb report success when the cable is pulled.
  Result<Json> report = parse_json(output);
  if (!report.ok() || !report->is_object()) return adb.failure(doing, "its report is not whole");
  (*report)["serial"] = device.serial;
  return report;
}

}  // namespace linnet::cli
