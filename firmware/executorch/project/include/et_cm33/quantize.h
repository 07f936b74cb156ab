// Quantising and dequantising in single precision, with the bits that PyTorch gives.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace et_cm33::quantize {

struct Parameters {
  float scale;
  int32_t zero_point, lowest, highest;
};

// Rounds as a cast does, without the C library's routine. 0 unless it gives a positive, normal
// float.
inline float narrowed(double scale) {
  constexpr int kDropped = 29, kBiasDifference = 1023 - 127;
  uint64_t wide;
  std::memcpy(&wide, &scale, sizeof wide);
  wide += (1 << (kDropped - 1)) - 1 + (wide >> kDropped & 1);
  const bool is_normal = static_cast<uint32_t>(wide >> 52) - (kBiasDifference + 1) < 254;
  const uint32_t bits = is_normal ? (wide >> kDropped) - (uint64_t{kBiasDifference} << 23) : 0;
  float result;
  std::memcpy(&result, &bits, sizeof result);
  return result;
}

// A float's conversion to an int32 saturates on this core, and NaN gives 0, as in PyTorch.
template <typename Quantized>
void from_floats(const float* input, Quantized* output, size_t count, Parameters parameters) {
  const auto [scale, zero_point, lowest, highest] = parameters;
  const float inverse = 1.0f / scale;
  const uint32_t span = highest - lowest;
  for (const float* end = input + count; input != end;) {
    const float whole = __builtin_nearbyintf(inverse * *input++) + static_cast<float>(zero_point);
    int32_t value = static_cast<int32_t>(whole);
    if (__builtin_expect(static_cast<uint32_t>(value) - lowest > span, 0))
      value = value < lowest ? lowest : highest;
    *output++ = static_cast<Quantized>(value);
  }
}

template <typename Quantized>
void to_floats(const Quantized* input, float* output, size_t count, Parameters parameters) {
  for (const Quantized* end = input + count; input != end;)
    *output++ = static_cast<float>(*input++ - parameters.zero_point) * parameters.scale;
}

}  // namespace et_cm33::quantize
