#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {

int32_t rescale_any(int32_t sum, int32_t multiplier, int32_t shift, int32_t offset) {
  const int32_t raised = static_cast<uint32_t>(sum) << std::max<int32_t>(shift, 0);
  int32_t value = (int64_t{raised} * multiplier + (1 << 30)) >> 31;
  if (shift < 0) {
    const int32_t halves = (value - (value < 0)) >> std::min<int32_t>(-shift - 1, 31);
    value = (halves >> 1) + (halves & 1);
  }
  return std::clamp<int32_t>(static_cast<uint32_t>(value) + offset, INT8_MIN, INT8_MAX);
}

void apply_activation(const Layer& layer, int32_t count) {
  const int32_t lowest = layer.lowest, highest = layer.highest;
  if (lowest <= INT8_MIN && highest >= INT8_MAX) return;
  for (int8_t *value = layer.output, *end = value + count; value != end; ++value)
    *value = std::min(std::max<int32_t>(*value, lowest), highest);
}

}  // namespace et_cm33::layers

#endif
