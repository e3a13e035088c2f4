#include "compiler/import/tokenizer_json.h"

#include "base/json.h"
#include "compiler/import/oniguruma.h"
#include "support/results.h"
#include "text/tokenizer.h"

// tests/python/test_tokenizer.py compares encodings with the reference. Here are the refusals, and the
// places where Linnet is stricter than the reference.
namespace linnet {
namespace {

using testing::fails_with;
using testing::must;
using Tokens = std::vector<Token>;

// A small tokenizer, with `patch` merged into it.
Result<std::vector<uint8_t>> compile(std::string_view patch, std::string_view config = "{}") {
  Json json = must(parse_json(R"({
    "added_tokens": [{"id": 4, "content": "<s>", "special": true}],
    "decoder": {"type": "ByteFallback"},
    "model": {"type": "BPE", "vocab": {"<": 0, "s": 1, ">": 2, "<s": 3, "<s>": 4}, "merges": ["< s", "<s >"]}
  })"));
  json.merge_patch(must(parse_json(patch)));
  LINNET_ASSIGN(const TokenizerSpec spec, import_tokenizer(json, must(parse_json(config))));
  return serialize_tokenizer(spec);
}

Tokens encode(std::string_view patch, std::string_view text) {
  const std::vector<uint8_t> section = must(compile(patch));
  return must(must(Tokenizer::load(section)).encode(text, {}));
}

TEST(TokenizerJson, PlainTextNeverYieldsAControlToken) {
  EXPECT_EQ(encode("{}", "<s>"), (Tokens{3, 2}));
  EXPECT_EQ(encode(R"({"model": {"ignore_merges": true}})", "<s>"), (Tokens{3, 2}));
  EXPECT_EQ(encode(R"({"normalizer": {"type": "NFKC"},
                       "added_tokens": [{"id": 4, "content": "<s>", "special": true, "normalized": true}]})",
                   "＜s＞"),
            (Tokens{3, 2}));
  EXPECT_EQ(encode(R"({"model": {"byte_fallback": true, "vocab": {"<0x3E>": 5}},
                       "added_tokens": [{"id": 2, "content": ">", "special": true}]})",
                   ">"),
            (Tokens{5}));
}

TEST(TokenizerJson, TakesAddedTokensFromTheConfigToo) {
  const std::vector<uint8_t> section = must(compile("{}", R"({"added_tokens_decoder": {
    "4": {"content": "<s>", "special": true, "rstrip": true},
    "7": {"content": "<end>", "special": true},
    "8": {"content": "<tool>"}}})"));
  const Tokenizer tokenizer = must(Tokenizer::load(section));
  EXPECT_EQ(must(tokenizer.encode("<end><tool>s", {.parse_special = true})), (Tokens{7, 8, 1}));
  EXPECT_EQ(tokenizer.size(), 9U);
  EXPECT_FALSE(tokenizer.has(6));
  EXPECT_TRUE(tokenizer.is_control(7));
  EXPECT_FALSE(tokenizer.is_control(8));
}

TEST(TokenizerJson, FindsAFallbackByteLast) {
  const std::vector<uint8_t> section = must(compile(R"({"model": {"vocab": {"<0x61>": 5, "a": 6}}})"));
  const Tokenizer tokenizer = must(Tokenizer::load(section));
  EXPECT_EQ(tokenizer.piece(5), "a");
  EXPECT_EQ(tokenizer.find("a"), 6);
}

TEST(TokenizerJson, TheOrderOfTheVocabularyDoesNotChangeTheBytes) {
  EXPECT_EQ(must(compile(R"({"model": {"vocab": {"a": 5, "b": 6}}})")),
            must(compile(R"({"model": {"vocab": {"b": 6, "a": 5}}})")));
}

struct Refusal {
  const char* patch;
  const char* message;
};

TEST(TokenizerJson, RefusesByNameWhatItLacks) {
  for (const auto& [patch, message] : std::initializer_list<Refusal>{
           {R"({"model": {"type": "Unigram"}})", "Unigram"},
           {R"({"model": {"dropout": 0.1}})", "dropout"},
           {R"({"model": {"end_of_word_suffix": "</w>"}})", "end_of_word_suffix"},
           {R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Nmt"}]}})", "Nmt"},
           {R"({"pre_tokenizer": {"type": "Whitespace"}})", "Whitespace"},
           {R"({"pre_tokenizer": {"type": "Punctuation", "behavior": "Odd"}})", "Odd"},
           {R"({"post_processor": {"type": "RobertaProcessing"}})", "RobertaProcessing"},
           {R"({"decoder": {"type": "CTC"}})", "CTC"},
           {R"({"decoder": {"type": "Strip", "content": " ", "start": 0, "stop": 1}})", "Strip"},
       }) {
    EXPECT_TRUE(fails_with(compile(patch), ErrorCode::kUnsupported, message)) << patch;
  }
}

TEST(TokenizerJson, NamesWhatIsMalformed) {
  for (const auto& [patch, message] : std::initializer_list<Refusal>{
           {R"({"model": null})", "\"model\" is missing"},
           {R"({"model": {"vocab": []}})", "vocab"},
           {R"({"model": {"vocab": {"x": -1}}})", "negative"},
           {R"({"model": {"vocab": {"x": 1}}})", "both have id 1"},
           {R"({"model": {"merges": ["s s"]}})", "\"ss\" is not in the vocabulary"},
           {R"({"model": {"merges": [["s"]]}})", "two tokens"},
           {R"({"added_tokens": [{"id": 0, "content": "x"}]})", "both have id 0"},
           {R"({"normalizer": {"type": "Sequence"}})", "normalizers"},
           {R"({"post_processor": {"type": "TemplateProcessing", "special_tokens": {"x": {"ids": [9]}},
                "single": [{"SpecialToken": {"id": "x"}}, {"Sequence": {"id": "A"}}]}})",
            "absent token"},
       }) {
    EXPECT_TRUE(fails_with(compile(patch), ErrorCode::kMalformed, message)) << patch;
  }
  EXPECT_TRUE(fails_with(compile(R"({"model": {"vocab": {"x": 2000000000}}})"), ErrorCode::kLimit, "ids"));
}

TEST(Oniguruma, RefusesWhatPcre2WouldReadDifferently) {
  for (const char* pattern :
       {"\\h", "\\bx", "[a&&b]", "[[:alpha:]]", "(?m:.)", "a{1,2}+", "(a)\\1", "\\xe9", "("})
    EXPECT_TRUE(fails_with(pcre2_from_oniguruma(pattern), ErrorCode::kUnsupported, pattern)) << pattern;
}

}  // namespace
}  // namespace linnet
