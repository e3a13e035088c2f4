#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/models.h"
#include "host/modelfile.h"

namespace linnet::cli {
namespace {

// "temperature=0.2 top_p=0.9"
std::string members_of(const Json& record) {
  std::string text;
  for (const auto& [key, value] : record.items()) {
    text += concat(text.empty() ? "" : " ", key, '=');
    text += value.is_object()         ? concat('(', members_of(value), ')')
            : value.is_number_float() ? fmt::format("{:g}", value.get<double>())
                                      : dump_json(value);
  }
  return text;
}

// "96.4% q4, 3.6% q5", by count of weights. Vectors and the head's screen are nobody's choice, and stay out.
std::string type_shares(const Plan& plan, bool of_tables) {
  std::map<WeightType, double> weights;
  double total = 0;
  std::vector<TensorId> tables = plan.untied_embeddings();
  if (plan.head_rows()) tables.push_back(*plan.head_rows());
  for (TensorId id = 0; id < plan.tensors.size(); ++id) {
    const Tensor& tensor = plan.tensors[id];
    if ((std::ranges::count(tables, id) > 0) != of_tables || tensor.rows == 1 ||
        tensor.type == WeightType::kScreen)
      continue;
    const double count = double{1} * tensor.rows * tensor.columns;
    weights[tensor.type] += count;
    total += count;
  }
  std::string text;
  for (const auto& [type, count] : weights)
    text += fmt::format("{}{:.3g}% {}", text.empty() ? "" : ", ", 100 * count / total, coding_of(type).name);
  return text;
}

std::string row(std::string_view label, const std::string& value) {
  return value.empty() ? "" : fmt::format("{:<15}{}\n", label, escaped(value));
}

std::string model_rows(const Container& container, const Json& description) {
  const Provenance& provenance = container.provenance();
  const Plan& plan = container.program().plan;
  std::string text = row("weights", fmt::format("{}, {:.2f} bits each in the layers", provenance.weights,
                                                body_bits_per_weight(plan)));
  text += row("types",
              concat("layers ", type_shares(plan, false), "; embedding and head ", type_shares(plan, true)));
  if (const auto& quality = provenance.quality) {
    text +=
        row("quality", fmt::format("KL {:.3g} from the source, same top token {:.1f}%, on {} held-out tokens",
                                   quality->kl, 100 * quality->top1, quality->tokens));
  }
  text += row("layers", concat(provenance.layers));
  text += row("vocabulary", concat(plan.vocabulary()));
  text += row("context", concat(container.text().trained_context));
  if (plan.is_encoder()) return text;
  text += row("chat template", container.text().chat_template ? "yes" : "no");
  return text + row("sampling", members_of(description.at("sampling")));
}

std::string summary(const Container& container, const Json& description, bool trusted) {
  const Provenance& provenance = container.provenance();
  std::string text = row("name", provenance.name);
  text += row("kind", description.at("kind").get<std::string>());
  text += row("source", provenance.source);
  text += row("revision", provenance.revision);
  text += row("licence", provenance.licence.empty() ? "not stated" : provenance.licence);
  text += row("family", provenance.family);
  text += row("parameters", fmt::format("{:.1f} million", provenance.parameters / 1e6));
  text += row("size", format_bytes(description.at("file_bytes").get<uint64_t>()));
  text += container.is_adapter()
              ? row("changes", concat(container.adapter().size(), " matrices, at a rank of up to ",
                                      description.at("rank").get<uint32_t>()))
              : model_rows(container, description);
  return text + row("signer", concat(to_hex(container.signer()), trusted ? " (trusted)" : " (NOT trusted)"));
}

std::string pair_table(std::span<const AdapterPair> pairs) {
  constexpr std::string_view kRow = "{:>5} {:>7} {:>7}  {}\n";
  std::string text = '\n' + fmt::format(kRow, "rank", "rows", "columns", "matrix");
  for (const AdapterPair& pair : pairs)
    text += fmt::format(kRow, pair.rank, pair.rows, pair.columns, escaped(pair.matrix));
  return text;
}

std::string tensor_table(const Plan& plan) {
  constexpr std::string_view kRow = "{:>5}  {:<10} {:>7} {:>7} {:>11} {:>11}  {}\n";
  std::string text = '\n' + fmt::format(kRow, "id", "type", "rows", "columns", "offset", "bytes", "name");
  for (size_t id = 0; id < plan.tensors.size(); ++id) {
    const Tensor& tensor = plan.tensors[id];
    text += fmt::format(kRow, id, tensor.coding().name, tensor.rows, tensor.columns, tensor.offset,
                        tensor.bytes(), escaped(tensor.name));
  }
  return text;
}

std::string plan_listing(const Json& plan) {
  std::string text = "\noperations (numbers name tensors and buffers)\n";
  size_t index = 0;
  for (Json op : plan.at("ops")) {
    const auto kind = op.at("op").get<std::string>();
    op.erase("op");
    text += fmt::format("{:>5}  {:<14} {}\n", index++, kind, members_of(op));
  }
  text += "\nbuffers (in floats for each token)\n";
  index = 0;
  for (const Json& buffer : plan.at("buffers"))
    text += fmt::format("{:>5}  {}\n", index++, members_of(buffer));
  return text;
}

}  // namespace

Status execute(const ShowOptions& options) {
  LINNET_ASSIGN(const Home home, Home::locate());
  LINNET_ASSIGN(const Installed found, resolve_model(home, options.model));
  if (options.modelfile) {
    LINNET_TRY(require_installed(home, options.model));
    LINNET_ASSIGN(const std::string text, modelfile_text(found));
    return print(escaped_lines(text));
  }
  LINNET_ASSIGN(const Json parameters, parse_json(found.recipe.parameters));
  LINNET_ASSIGN(const Container container, open_container(home, found.model, Check::kIntact));
  LINNET_ASSIGN(const bool trusted, is_trusted(home, container.signer()));
  Json description = container.describe(options.plan || options.tensors);
  if (options.json) {
    description["trusted"] = trusted;
    if (!found.name.empty())
      description.update({{"path", found.model.string()},
                          {"system", found.recipe.system},
                          {"parameter_values", parameters},
                          {"adapter", found.adapter.string()}});
    LINNET_TRY(print_json(description));
  } else if (container.is_adapter()) {
    LINNET_TRY(print(summary(container, description, trusted)));
    if (options.tensors || options.plan) LINNET_TRY(print(pair_table(container.adapter())));
  } else {
    LINNET_TRY(print(summary(container, description, trusted)));
    if (!found.name.empty()) {
      LINNET_TRY(print(row("file", found.model) + row("adapter", found.adapter) +
                       row("system", found.recipe.system) + row("settings", members_of(parameters))));
    }
    if (options.tensors) LINNET_TRY(print(tensor_table(container.program().plan)));
    if (options.plan) LINNET_TRY(print(plan_listing(description.at("plan"))));
  }
  if (const Json* warning = find_member(description, "warning"); warning && options.warns_of_damage)
    tell("warning: ", warning->get<std::string>());
  if (!trusted)
    tell("warning: the signer is not trusted, so the model will not run\n", trust_advice(container.signer()));
  return {};
}

}  // namespace linnet::cli
