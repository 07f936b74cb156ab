// The per-tensor quantise and dequantise operators, between float32 and int8, uint8 or int16.
#pragma once

#include <et_cm33/boxing.h>
#include <et_cm33/quantize.h>
#include <executorch/runtime/kernel/kernel_includes.h>

#include <limits>

namespace et_cm33::quantize {

using executorch::aten::ScalarType;
using executorch::aten::Tensor;

enum class Direction { quantize, dequantize };

struct Call {
  const void* input;
  void* output;
  size_t count;
  Parameters parameters;
};

// The integers' type, or Float when the arguments do not fit. Both directions share its code.
// The stack: input, scale, zero point, lowest, highest, dtype, perhaps another, output, result.
[[gnu::noinline]] inline ScalarType read_call(Stack stack, Direction direction, Call& call) {
  if (stack.size() < 8) return ScalarType::Float;
  const Tensor& input = stack[0]->toTensor();
  Tensor& output = stack[stack.size() - 2]->toTensor();
  int32_t integers[4];
  for (size_t index = 0; index < 4; ++index) integers[index] = stack[2 + index]->toInt();
  const auto type = static_cast<ScalarType>(integers[3]);
  const Tensor& real = direction == Direction::quantize ? input : output;
  const Tensor& quantized = direction == Direction::quantize ? output : input;
  if (real.scalar_type() != ScalarType::Float || quantized.scalar_type() != type ||
      integers[1] > integers[2] ||
      executorch::runtime::resize_tensor(output, input.sizes()) != executorch::runtime::Error::Ok)
    return ScalarType::Float;
  *stack[stack.size() - 1] = EValue(output);
  call = {input.const_data_ptr(),
          output.mutable_data_ptr(),
          static_cast<size_t>(input.numel()),
          {narrowed(stack[1]->toDouble()), integers[0], integers[1], integers[2]}};
  return call.parameters.scale != 0 ? type : ScalarType::Float;
}

template <Direction direction, typename Quantized>
bool convert_as(const Call& call) {
  using Limits = std::numeric_limits<Quantized>;
  if (call.parameters.lowest < Limits::min() || call.parameters.highest > Limits::max())
    return false;
  if constexpr (direction == Direction::quantize)
    from_floats(static_cast<const float*>(call.input), static_cast<Quantized*>(call.output),
                call.count, call.parameters);
  else
    to_floats(static_cast<const Quantized*>(call.input), static_cast<float*>(call.output),
              call.count, call.parameters);
  return true;
}

// False when the arguments are not of these kinds. `dtypes` has a bit for each dtype to build.
template <Direction direction, uint64_t dtypes>
bool convert(Stack stack) {
  Call call;
  const ScalarType type = read_call(stack, direction, call);
  const auto is = [&](ScalarType wanted) {
    return (dtypes >> static_cast<int>(wanted) & 1) != 0 && type == wanted;
  };
  if (is(ScalarType::Char)) return convert_as<direction, int8_t>(call);
  if (is(ScalarType::Byte)) return convert_as<direction, uint8_t>(call);
  if (is(ScalarType::Short)) return convert_as<direction, int16_t>(call);
  return false;
}

}  // namespace et_cm33::quantize
