#include "tiny_model.h"

#include <random>

#include "support/results.h"

namespace linnet::testing {
namespace {

// No width is a whole number of blocks or panels.
constexpr size_t kWidth = 72, kInner = 100, kKeyWidth = 24, kLayers = 2;

constexpr std::string_view kTokenizerConfig =
    R"json({
  "eos_token": "<|im_end|>",
  "chat_template": "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %})json"
    R"({% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"})";

std::string config_json(std::string_view kind) {
  constexpr const char* kDeltaNet = R"({"model_type": "qwen3_5", "full_attention_interval": 2, "head_dim": 12,
      "partial_rotary_factor": 0.5, "linear_num_key_heads": 2, "linear_num_value_heads": 6,
      "linear_key_head_dim": 12, "linear_value_head_dim": 12)";
  return concat(kind == kRecurrent  ? kDeltaNet
                : kind == kWindowed ? R"({"model_type": "mistral", "sliding_window": 100)"
                                    : R"({"model_type": "llama")",
                R"(, "tie_word_embeddings": false)",
                R"(, "num_attention_heads": 6, "num_key_value_heads": 2, "hidden_size": )", kWidth,
                R"(, "intermediate_size": )", kInner, R"(, "num_hidden_layers": )", kLayers,
                R"(, "vocab_size": )", kVocabulary, R"(, "max_position_embeddings": )", kContext,
                R"(, "eos_token_id": )", kEndOfText, '}');
}

std::string tokenizer_json() {
  std::string vocabulary;
  // As in GPT-2, a byte that does not print is spelt as the next unused character from U+0100 on.
  for (uint8_t byte = 0, unused = 0; vocabulary.empty() || byte != 0; ++byte) {
    const bool prints = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
    const uint8_t low = prints ? byte : unused++;
    vocabulary +=
        concat(byte ? ", " : "", "\"\\u0", prints ? '0' : '1', to_hex(Bytes(&low, 1)), "\": ", int{byte});
  }
  return concat(R"({"added_tokens": [{"id": 256, "content": "<|endoftext|>", "special": true},
                                     {"id": 257, "content": "<|im_start|>", "special": true},
                                     {"id": 258, "content": "<|im_end|>", "special": true}],
                    "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
                    "decoder": {"type": "ByteLevel"},
                    "model": {"type": "BPE", "merges": [], "vocab": {)",
                vocabulary, "}}}");
}

std::string safetensors(bool recurrent) {
  std::mt19937 random(1);
  std::vector<float> values;
  std::string header;
  // With no rows, it is a vector. The delta net forgets slowly, so that a wrong state shows.
  const auto add = [&](const std::string& name, size_t rows, size_t columns) {
    const size_t first = values.size();
    values.resize(first + std::max<size_t>(rows, 1) * columns);
    for (size_t i = first; i < values.size(); ++i)
      values[i] = (rows                      ? 0
                   : name.ends_with("A_log") ? -5
                                             : 1) +
                  (static_cast<float>(random() % 2001) - 1000) / 4000;
    header += concat(first ? ",\"" : "{\"", name,
                     name.ends_with("A_log") || name.ends_with("bias") ? "" : ".weight",
                     R"(":{"dtype":"F32","shape":[)", rows ? concat(rows, ',') : "", columns,
                     R"(],"data_offsets":[)", 4 * first, ',', 4 * values.size(), "]}");
  };
  add("model.embed_tokens", kVocabulary, kWidth);
  for (size_t index = 0; index < kLayers; ++index) {
    const std::string layer = concat("model.layers.", index, '.');
    add(layer + "input_layernorm", 0, kWidth);
    add(layer + "self_attn.q_proj", recurrent ? 2 * kWidth : kWidth, kWidth);
    add(layer + "self_attn.k_proj", kKeyWidth, kWidth);
    add(layer + "self_attn.v_proj", kKeyWidth, kWidth);
    add(layer + "self_attn.o_proj", kWidth, kWidth);
    add(layer + "post_attention_layernorm", 0, kWidth);
    add(layer + "mlp.gate_proj", kInner, kWidth);
    add(layer + "mlp.up_proj", kInner, kWidth);
    add(layer + "mlp.down_proj", kWidth, kInner);
  }
  if (recurrent) {
    const std::string net = "model.layers.0.linear_attn.";
    add(net + "in_proj_qkv", 2 * kKeyWidth + kWidth, kWidth);
    add(net + "conv1d", 2 * kKeyWidth + kWidth, 4);
    for (const char* name : {"in_proj_z", "out_proj"}) add(net + name, kWidth, kWidth);
    for (const char* name : {"in_proj_a", "in_proj_b"}) add(net + name, 6, kWidth);
    for (const char* name : {"A_log", "dt_bias"}) add(net + name, 0, 6);
    add(net + "norm", 0, 12);
    for (const char* name : {"q_norm", "k_norm"}) add(concat("model.layers.1.self_attn.", name), 0, 12);
  }
  add("model.norm", 0, kWidth);
  add("lm_head", kVocabulary, kWidth);
  header += '}';
  const uint64_t length = header.size();
  return concat(text_of(bytes_of(std::span(&length, 1))), header, text_of(bytes_of(std::span(values))));
}

}  // namespace

void write_tiny_source(const TemporaryFolder& folder, std::string_view kind) {
  folder.write("config.json", config_json(kind));
  folder.write("tokenizer.json", tokenizer_json());
  folder.write("tokenizer_config.json", kTokenizerConfig);
  folder.write("model.safetensors", safetensors(kind == kRecurrent));
}

SigningKey tiny_key() {
  return SigningKey(SigningKey::Seed{7});
}

Path tiny_model(const std::string& weights) {
  static const TemporaryFolder folder;
  Path path = folder / (weights + ".linnet");
  if (!std::filesystem::exists(path)) {
    const bool is_kind = weights == kWindowed || weights == kRecurrent;
    write_tiny_source(folder, weights);
    must(compile({.source = folder.path(), .output = path, .weights = is_kind ? "q4" : weights}, tiny_key()));
  }
  return path;
}

}  // namespace linnet::testing
