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

template <Direction direction, typename Quantized>
bool convert_as(const Tensor& input, Tensor& output, Parameters parameters) {
  using Limits = std::numeric_limits<Quantized>;
  if (parameters.lowest < Limits::min() || parameters.highest > Limits::max() ||
      parameters.lowest > parameters.highest)
    return false;
  if constexpr (direction == Direction::quantize)
    from_floats(input.const_data_ptr<float>(), output.mutable_data_ptr<Quantized>(), input.numel(),
                parameters);
  else
    to_floats(input.const_data_ptr<Quantized>(), output.mutable_data_ptr<float>(), input.numel(),
              parameters);
  return true;
}

// False when the arguments are not of these kinds. `dtypes` has a bit for each dtype to build.
// The stack: input, scale, zero point, lowest, highest, dtype, perhaps another, output, result.
template <Direction direction, uint64_t dtypes>
bool convert(Stack stack) {
  if (stack.size() < 8) return false;
  const Tensor& input = stack[0]->toTensor();
  Tensor& output = stack[stack.size() - 2]->toTensor();
  const auto integer = [&](size_t index) { return static_cast<int32_t>(stack[index]->toInt()); };
  const Parameters parameters{static_cast<float>(stack[1]->toDouble()), integer(2), integer(3),
                              integer(4)};
  const auto type = static_cast<ScalarType>(integer(5));
  const Tensor& real = direction == Direction::quantize ? input : output;
  const Tensor& quantized = direction == Direction::quantize ? output : input;
  if (real.scalar_type() != ScalarType::Float || quantized.scalar_type() != type ||
      executorch::runtime::resize_tensor(output, input.sizes()) != executorch::runtime::Error::Ok)
    return false;
  *stack[stack.size() - 1] = EValue(output);
  const auto is = [&](ScalarType wanted) {
    return (dtypes >> static_cast<int>(wanted) & 1) != 0 && type == wanted;
  };
  if (is(ScalarType::Char)) return convert_as<direction, int8_t>(input, output, parameters);
  if (is(ScalarType::Byte)) return convert_as<direction, uint8_t>(input, output, parameters);
  if (is(ScalarType::Short)) return convert_as<direction, int16_t>(input, output, parameters);
  return false;
}

}  // namespace et_cm33::quantize
