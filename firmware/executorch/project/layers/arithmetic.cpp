#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {

int32_t scale(int32_t sum, int32_t multiplier, int32_t shift) {
  const int32_t raised = static_cast<uint32_t>(sum) << std::max<int32_t>(shift, 0);
  int32_t value = (int64_t{raised} * multiplier + (1 << 30)) >> 31;
  if (shift < 0) {
    const int32_t halves = (value - (value < 0)) >> std::min<int32_t>(-shift - 1, 31);
    value = (halves >> 1) + (halves & 1);
  }
  return value;
}

int32_t rescale_any(int32_t sum, int32_t multiplier, int32_t shift, int32_t offset) {
  const uint32_t value = scale(sum, multiplier, shift);
  return std::clamp<int32_t>(value + offset, INT8_MIN, INT8_MAX);
}

void narrow(int8_t* values, int32_t count, int32_t lowest, int32_t highest) {
  if (lowest <= INT8_MIN && highest >= INT8_MAX) return;
  for (int8_t *value = values, *end = value + count; value != end; ++value)
    *value = std::min(std::max<int32_t>(*value, lowest), highest);
}

}  // namespace et_cm33::layers

#endif
