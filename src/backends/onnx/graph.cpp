#include "backends/onnx/graph.h"

#include "backends/onnx/nbits.h"
#include "base/bytes.h"
#include "base/half.h"
#include "kernels/packing.h"

namespace linnet::onnx {
namespace {

// A protocol buffer. The field numbers below are those of onnx.proto. Writing these few kinds of field takes
// less than a phone would carry for the library.
struct Message {
  Message& number(int field, uint64_t value) {
    put_varint(field << 3);
    put_varint(value);
    return *this;
  }
  Message& text(int field, std::string_view value) {
    put_varint(field << 3 | 2);
    put_varint(value.size());
    bytes += value;
    return *this;
  }
  Message& part(int field, const Message& inner) { return text(field, inner.bytes); }
  void put_varint(uint64_t value) {
    for (; value >= 128; value >>= 7) bytes += static_cast<char>(value % 128 + 128);
    bytes += static_cast<char>(value);
  }

  std::string bytes;
};

enum ElementType : uint8_t { kFloatElements = 1, kByteElements = 2, kHalfElements = 10 };

class GraphWriter {
 public:
  GraphWriter(const Program& program, Form form) : program_(program), form_(form) {}

  Message write(std::span<const TensorId> matrices, std::string_view name) {
    graph_.text(2, name).part(11, rows_of(kInputName, program_.plan.tensors[matrices[0]].padded_columns()));
    if (form_ == Form::kHalves) add_node("Cast", {kInputName}, "halves", {{"to", kHalfElements}});
    for (size_t i = 0; i < matrices.size(); ++i) {
      const Tensor& tensor = program_.plan.tensors[matrices[i]];
      const std::string out = output_name(i);
      if (form_ == Form::kHalves) {
        add_transposed(out + "_weights", kHalfElements, matrices[i], float_to_half);
        add_node("MatMul", {"halves", out + "_weights"}, out + "_halves");
        add_node("Cast", {out + "_halves"}, out, {{"to", kFloatElements}});
      } else if (tensor.coding().is_float()) {
        add_transposed(out + "_weights", kFloatElements, matrices[i], [](float weight) { return weight; });
        add_node("MatMul", {kInputName, out + "_weights"}, out);
      } else {
        add_nbits(matrices[i], out);
      }
      graph_.part(12, rows_of(out, graph_width(tensor)));
    }
    return std::move(graph_);
  }

 private:
  static Message rows_of(std::string_view name, size_t width) {
    Message shape;
    for (const size_t size : {size_t{1}, kGraphRows, width}) shape.part(1, Message().number(1, size));
    return Message().text(1, name).part(
        2, Message().part(1, Message().number(1, kFloatElements).part(2, shape)));
  }

  void add_node(std::string_view kind, std::initializer_list<std::string_view> inputs,
                std::string_view output,
                std::initializer_list<std::pair<const char*, size_t>> attributes = {},
                std::string_view domain = "") {
    constexpr int kIntegerAttribute = 2;
    Message node;
    for (const std::string_view input : inputs) node.text(1, input);
    node.text(2, output).text(3, concat(output, "_node")).text(4, kind).text(7, domain);
    for (const auto& [name, value] : attributes)
      node.part(5, Message().text(1, name).number(3, value).number(20, kIntegerAttribute));
    graph_.part(1, node);
  }

  void add_constant(std::string_view name, ElementType type, std::initializer_list<size_t> shape,
                    Bytes data) {
    Message tensor;
    for (const size_t size : shape) tensor.number(1, size);
    graph_.part(5, tensor.number(2, type).text(8, name).text(9, text_of(data)));
  }

  template <typename Convert>
  void add_transposed(std::string_view name, ElementType type, TensorId id, const Convert& convert) {
    const Tensor& tensor = program_.plan.tensors[id];
    const size_t columns = tensor.padded_columns(), width = graph_width(tensor);
    std::vector<decltype(convert(0.0f))> values(columns * width);
    std::vector<float> weights(columns);
    for (size_t row = 0; row < tensor.rows; ++row) {
      read_row(tensor.coding(), program_.data[id], columns, row, weights.data());
      for (size_t column = 0; column < columns; ++column)
        values[column * width + row] = convert(weights[column]);
    }
    add_constant(name, type, {columns, width}, bytes_of(std::span(values)));
  }

  void add_nbits(TensorId id, const std::string& out) {
    const Tensor& tensor = program_.plan.tensors[id];
    const size_t columns = tensor.padded_columns(), width = graph_width(tensor),
                 groups = columns / kGroupColumns;
    const NBitsMatrix matrix(tensor, program_.data[id], width);
    add_constant(out + "_codes", kByteElements, {width, groups, kGroupColumns * matrix.bits / 8},
                 matrix.codes);
    add_constant(out + "_scales", kFloatElements, {width, groups}, bytes_of(std::span(matrix.scales)));
    add_node("MatMulNBits", {kInputName, out + "_codes", out + "_scales"}, out,
             {{"K", columns}, {"N", width}, {"bits", matrix.bits}, {"block_size", kGroupColumns}},
             "com.microsoft");
  }

  const Program& program_;
  const Form form_;
  Message graph_;
};

}  // namespace

std::string output_name(size_t matrix) {
  return concat('y', matrix);
}

size_t graph_width(const Tensor& matrix) {
  return round_up(matrix.rows, kBlockColumns);
}

uint64_t graph_bytes(const Tensor& matrix, Form form) {
  const Coding coding = matrix.coding();
  const uint64_t bits = form == Form::kHalves ? 16
                        : coding.is_float()   ? 32
                                              : NBitsMatrix::bits_for(coding) + 1;
  return graph_width(matrix) * matrix.padded_columns() * bits / 8;
}

std::string serialise_graph(const Program& program, std::span<const TensorId> matrices, Form form,
                            std::string_view key) {
  constexpr uint64_t kIrVersion = 9, kOperatorSet = 20;
  Message model;
  model.number(1, kIrVersion).text(2, "Linnet").part(7, GraphWriter(program, form).write(matrices, key));
  model.part(8, Message().text(1, "").number(2, kOperatorSet))
      .part(8, Message().text(1, "com.microsoft").number(2, 1));
  model.part(14, Message().text(1, "COREML_CACHE_KEY").text(2, key));
  return std::move(model.bytes);
}

}  // namespace linnet::onnx
