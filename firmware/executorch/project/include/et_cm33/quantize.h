// Quantising and dequantising in single precision. Each gives the same bits as ExecuTorch's kernel
// does on this core, where converting a float to 64 bits goes through software doubles.
#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33::quantize {

// ExecuTorch has two sets of these kernels, which differ only beyond the range of an int32.
enum class Family { quantized_decomposed, cortex_m };

struct Parameters {
  float scale;
  int32_t zero_point, lowest, highest;
};

// What libgcc's conversion to an int64 makes of a whole number beyond an int32, as far as a clamp
// can tell. From 2^63 on it wraps, and from 2^64 on, infinity included, it gives -1 or 1.
inline int32_t as_if_int64(float whole, int32_t saturated) {
  if (__builtin_fabsf(whole) >= 0x1p64f) return whole > 0 ? -1 : 1;
  return whole >= 0x1p63f || whole < -0x1p63f ? ~saturated : saturated;
}

// A float's conversion to an int32 saturates on this core, and NaN gives 0.
template <Family family, typename Quantized>
void from_floats(const float* input, Quantized* output, size_t count, Parameters parameters) {
  const auto [scale, zero_point, lowest, highest] = parameters;
  const float inverse = 1.0f / scale;
  const uint32_t span = highest - lowest;
  for (const float* end = input + count; input != end;) {
    float whole = __builtin_nearbyintf(inverse * *input++);
    if (family == Family::quantized_decomposed) whole += static_cast<float>(zero_point);
    int32_t value = static_cast<int32_t>(whole);
    if (family == Family::cortex_m) value = static_cast<uint32_t>(value) + zero_point;
    if (__builtin_expect(static_cast<uint32_t>(value) - lowest > span, 0)) {
      if (family == Family::quantized_decomposed && (value == INT32_MAX || value == INT32_MIN))
        value = as_if_int64(whole, value);
      value = value < lowest ? lowest : value > highest ? highest : value;
    }
    *output++ = static_cast<Quantized>(value);
  }
}

template <typename Quantized>
void to_floats(const Quantized* input, float* output, size_t count, Parameters parameters) {
  for (const Quantized* end = input + count; input != end;)
    *output++ = static_cast<float>(*input++ - parameters.zero_point) * parameters.scale;
}

}  // namespace et_cm33::quantize
