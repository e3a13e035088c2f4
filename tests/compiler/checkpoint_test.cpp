#include "compiler/import/checkpoint.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/json.h"
#include "compiler/import/source_file.h"
#include "support/files.h"
#include "support/results.h"

namespace linnet::testing {
namespace {

using Floats = std::vector<float>;

template <typename T>
std::string raw(const std::vector<T>& values) {
  return std::string(text_of(bytes_of(std::span(values))));
}

std::string safetensors(std::string_view header, std::string_view data) {
  return concat(raw<uint64_t>({header.size()}), header, data);
}

template <typename T>
std::string one_tensor(std::string_view name, std::string_view dtype, const std::vector<T>& values) {
  return safetensors(
      concat(R"({"__metadata__":{"format":"pt"},")", name, R"(":{"dtype":")", dtype, R"(","shape":[)",
             values.size(), R"(],"data_offsets":[0,)", values.size() * sizeof(T), "]}}  "),
      raw(values));
}

class CheckpointTest : public ::testing::Test {
 protected:
  Result<Checkpoint> open() const { return Checkpoint::open(folder_.path()); }
  Result<Checkpoint> open(std::string_view contents) const {
    folder_.write("model.safetensors", contents);
    return open();
  }
  void write_index(std::string_view weight_map) const {
    folder_.write("model.safetensors.index.json", concat(R"({"weight_map":)", weight_map, '}'));
  }
  static Result<Floats> read(const Checkpoint& checkpoint, std::string_view name, uint64_t first,
                             size_t count) {
    Floats values(count);
    LINNET_TRY(checkpoint.read(name, first, values));
    return values;
  }

  TemporaryFolder folder_;
};

TEST_F(CheckpointTest, ReadsShapesAndSlices) {
  const auto checkpoint =
      must(open(safetensors(R"({"w":{"dtype":"BF16","shape":[2,2],"data_offsets":[4,12]},
                                                    "b":{"dtype":"F32","shape":[],"data_offsets":[0,4]}})",
                            raw<float>({0.1f}) + raw<uint16_t>({0x3F80, 0xC020, 0x4049, 0}))));
  EXPECT_EQ(checkpoint.names(), (std::vector<std::string>{"b", "w"}));
  EXPECT_EQ(*checkpoint.shape("w"), (std::vector<uint64_t>{2, 2}));
  EXPECT_EQ(checkpoint.shape("x"), nullptr);
  EXPECT_EQ(must(read(checkpoint, "b", 0, 1)), Floats{0.1f});
  EXPECT_EQ(must(read(checkpoint, "w", 1, 2)), (Floats{-2.5f, 3.140625f}));
  EXPECT_TRUE(fails_with(read(checkpoint, "w", 3, 2), ErrorCode::kInvalidArgument, "w has 4 elements"));
  EXPECT_TRUE(fails_with(read(checkpoint, "x", 0, 1), ErrorCode::kNotFound, "tensor x"));
}

TEST_F(CheckpointTest, ConvertsEveryFiniteHalfAsIeeeDefinesIt) {
  std::vector<uint16_t> halves;
  Floats expected;
  for (int bits = 1; bits < 0x10000; ++bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    if (exponent == 31) continue;
    const double magnitude =
        exponent ? std::ldexp(1024 + fraction, exponent - 25) : std::ldexp(fraction, -24);
    halves.push_back(bits);
    expected.push_back(bits >> 15 ? -magnitude : magnitude);
  }
  EXPECT_TRUE(must(read(must(open(one_tensor("w", "F16", halves))), "w", 0, halves.size())) == expected);
}

TEST_F(CheckpointTest, NamesTheValueThatIsNotFinite) {
  std::vector<uint16_t> halves(20001);
  halves[17000] = 0xFC00;
  halves[20000] = 0x7E00;
  const auto checkpoint = must(open(one_tensor("w", "F16", halves)));
  EXPECT_TRUE(fails_with(read(checkpoint, "w", 5, 19000), ErrorCode::kNumerical,
                         "w holds infinity at element 17000"));
  EXPECT_TRUE(
      fails_with(read(checkpoint, "w", 19999, 2), ErrorCode::kNumerical, "w holds NaN at element 20000"));
}

TEST_F(CheckpointTest, RefusesAnotherTypeOnlyWhenRead) {
  const auto checkpoint = must(open(one_tensor<int64_t>("ids", "I64", {7})));
  EXPECT_TRUE(fails_with(read(checkpoint, "ids", 0, 1), ErrorCode::kUnsupported, "ids has the type I64"));
}

TEST_F(CheckpointTest, RefusesBadHeaders) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {R"([])", "no JSON object"},
      {R"({"w":3})", "\"dtype\" is missing"},
      {R"({"w":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}})", "needs 12 bytes"},
      {R"({"w":{"dtype":"F32","shape":[-2],"data_offsets":[0,8]}})", "whole number"},
      {R"({"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", "too large"},
      {R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[8,4]}})", "not a range"},
      {R"({"w":{"dtype":"U8","shape":[1],"data_offsets":[18446744073709551614,18446744073709551615]}})",
       "not a range"},
      {R"({"v":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},
           "w":{"dtype":"F32","shape":[1],"data_offsets":[2,6]}})",
       "w overlaps"}};
  for (const auto& [header, message] : cases) {
    EXPECT_TRUE(fails_with(open(safetensors(header, "12345678")), ErrorCode::kMalformed, message)) << header;
  }
}

TEST_F(CheckpointTest, NamesWhatABadDownloadLeft) {
  EXPECT_TRUE(fails_with(open("version https://git-lfs.github.com/spec/v1\n"), ErrorCode::kMalformed,
                         "model.safetensors is a git-LFS pointer"));
  EXPECT_TRUE(fails_with(open("\n<!DOCTYPE html><html>"), ErrorCode::kMalformed, "is an HTML page"));
  const std::string whole = one_tensor<float>("w", "F32", {1, 2});
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_TRUE(fails_with(open(whole.substr(0, length)), ErrorCode::kTruncated, "model.safetensors is"))
        << length;
  }
}

TEST_F(CheckpointTest, FollowsTheIndexUnlessThereIsASingleFile) {
  folder_.write("one.safetensors", one_tensor<float>("a", "F32", {1}));
  std::filesystem::create_symlink(folder_.write("blobs/x", one_tensor<float>("b", "F32", {2})),
                                  folder_ / "two.safetensors");
  folder_.write("stray.safetensors", one_tensor<float>("b", "F32", {3}));
  write_index(R"({"a":"one.safetensors","b":"two.safetensors"})");
  EXPECT_EQ(must(read(must(open()), "a", 0, 1)), Floats{1});
  EXPECT_EQ(must(read(must(open()), "b", 0, 1)), Floats{2});
  EXPECT_EQ(must(open(one_tensor<float>("c", "F32", {4}))).names(), std::vector<std::string>{"c"});
}

TEST_F(CheckpointTest, RefusesABadIndex) {
  const Path shard = folder_.write("one.safetensors", one_tensor<float>("a", "F32", {1}));
  write_index(R"({"a":"gone.safetensors"})");
  EXPECT_TRUE(fails_with(open(), ErrorCode::kNotFound, "gone.safetensors is listed"));
  write_index(R"({"b":"one.safetensors"})");
  EXPECT_TRUE(fails_with(open(), ErrorCode::kMalformed, "lacks the tensor b"));
  for (const Path& outside : {shard, ".." / folder_.path().filename() / "one.safetensors"}) {
    write_index(concat(R"({"a":")", outside.string(), R"("})"));
    EXPECT_TRUE(fails_with(open(), ErrorCode::kMalformed, "not a file in the model's folder"));
  }
}

TEST_F(CheckpointTest, NamesOtherFormats) {
  EXPECT_TRUE(fails_with(open(), ErrorCode::kNotFound, "has no model.safetensors"));
  folder_.write("pytorch_model.bin", "PK");
  EXPECT_TRUE(fails_with(open(), ErrorCode::kUnsupported, "only pytorch_model.bin"));
  folder_.write("a.gguf", "GGUF");
  EXPECT_TRUE(fails_with(open(), ErrorCode::kUnsupported, "GGUF file a.gguf"));
}

TEST(SourceFile, ReadsAnyEncodingAndLineEnd) {
  const TemporaryFolder folder;
  using namespace std::string_view_literals;
  for (const std::string_view text : {"\xEF\xBB\xBF[\r\n1]\r\n"sv, "\xFF\xFE[\0001\0]\0"sv}) {
    EXPECT_EQ(dump_json(must(read_json_file(folder.write("modèles 試/config.json", text)))), "[1]");
  }
  EXPECT_EQ(must(read_source_text(folder.write("t.jinja", "<s>a\r\nb"))), "<s>a\nb");
}

TEST(SourceFile, TellsACutFromAMistake) {
  const TemporaryFolder folder;
  const std::string whole = R"({"試\"}":[true,1.5]})";
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_TRUE(fails_with(read_json_file(folder.write("c.json", whole.substr(0, length))),
                           ErrorCode::kTruncated, "c.json is"));
  }
  EXPECT_TRUE(fails_with(read_json_file(folder.write("c.json", "{,}")), ErrorCode::kMalformed,
                         "c.json: not valid JSON"));
  EXPECT_TRUE(fails_with(read_json_file(folder.write("c.json", "Entry not found")), ErrorCode::kMalformed,
                         "server's error"));
}

}  // namespace
}  // namespace linnet::testing
