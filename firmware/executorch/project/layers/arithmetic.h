// What the layers share: unpacking bytes for the DSP instructions, and scaling sums back to int8.
#pragma once

#include <et_cm33/layers.h>

#include <algorithm>

// Assembly that runs `step` %[steps] times, two to a branch. A step must leave the flags alone.
// clang-format off
#define ET_CM33_REPEAT(step)           \
  "lsrs %[steps], %[steps], #1\n"      \
  "bcc 1f\n"                           \
  step                                 \
  "1: beq 3f\n"                        \
  "2:" step step                       \
  "subs %[steps], %[steps], #1\n"      \
  "bne 2b\n"                           \
  "3:"
// clang-format on

namespace et_cm33::layers {

inline int32_t area_of(Plane plane) { return plane.height * plane.width; }

// Along one axis, the taps of a filter that fall on the input and not on its padding.
struct Taps {
  int32_t first, count;
  // Where in the input the first one falls.
  int32_t input;
};

[[gnu::always_inline]] inline Taps taps_of(const Layer& layer, int32_t Plane::*axis,
                                           int32_t position) {
  const int32_t dilation = layer.dilation.*axis;
  const int32_t start = position * (layer.stride.*axis) - layer.padding.*axis;
  const int32_t first = start < 0 ? (dilation - 1 - start) / dilation : 0;
  const int32_t end =
      std::min(layer.kernel.*axis, (layer.input_size.*axis - start + dilation - 1) / dilation);
  return {first, std::max<int32_t>(end - first, 0), start + first * dilation};
}

// `value` in both halves of a word.
inline uint32_t twice(int32_t value) { return (value & 0xFFFF) * 0x10001u; }

inline int32_t bias_of(const Layer& layer, int32_t channel) {
  return layer.bias ? layer.bias[channel] : 0;
}

// Rounds twice, as TensorFlow Lite defines it: sum * multiplier / 2^31, then by 2^shift.
int32_t scale(int32_t sum, int32_t multiplier, int32_t shift);

// Then adds the offset, and saturates to int8.
int32_t rescale_any(int32_t sum, int32_t multiplier, int32_t shift, int32_t offset);

// A multiplier of 2^30 or more with a shift to the right, as nearly every layer has.
[[gnu::always_inline]] inline bool is_usual(int32_t multiplier, int32_t shift) {
  const int32_t doubled = static_cast<uint32_t>(multiplier) << 1;
  return __builtin_expect((shift & doubled & ~multiplier) < 0, 1);
}

[[gnu::always_inline]] inline int32_t rescale_doubled(int32_t sum, uint32_t doubled, int32_t right,
                                                      int32_t offset) {
  // Doubling the multiplier takes 2^32 off it, which adding `sum` to the high word puts back. The
  // shift leaves its rounding bit in the carry, and a negative number rounds away from zero.
  asm("smmlar %[sum], %[sum], %[doubled], %[sum]\n"
      "add %[sum], %[sum], %[sum], asr #31\n"
      "asrs %[sum], %[sum], %[right]\n"
      "adc %[sum], %[sum], %[offset]\n"
      "ssat %[sum], #8, %[sum]"
      : [sum] "+&r"(sum)
      : [doubled] "r"(doubled), [right] "r"(right), [offset] "r"(offset)
      : "cc");
  return sum;
}

[[gnu::always_inline]] inline int32_t rescale_usual(int32_t sum, int32_t multiplier, int32_t shift,
                                                    int32_t offset) {
  return rescale_doubled(sum, static_cast<uint32_t>(multiplier) << 1, -shift, offset);
}

[[gnu::always_inline]] inline int32_t rescale(int32_t sum, int32_t multiplier, int32_t shift,
                                              int32_t offset) {
  return is_usual(multiplier, shift) ? rescale_usual(sum, multiplier, shift, offset)
                                     : rescale_any(sum, multiplier, shift, offset);
}

// A sum that can be doubled rescales in one instruction less. SMMLAR adds its high word to this
// number, less 1 for a negative sum, and a plain shift to the right then gives the output.
constexpr int32_t kMostRoundingShift = 22;
inline int32_t rounding_of(int32_t right, int32_t offset) {
  return static_cast<uint32_t>(2 * offset + 1) << (right - 1);
}

// `rescale` saturates to int8, which is most layers' whole activation. This narrows the others.
void narrow(int8_t* values, int32_t count, int32_t lowest, int32_t highest);

inline void apply_activation(const Layer& layer, int32_t count) {
  narrow(layer.output, count, layer.lowest, layer.highest);
}

// One input vector against every filter. `scale_step` is 1 for a multiplier a channel, or else 0.
void multiply_vector(const Layer& layer, const int8_t* input, int8_t* output, int32_t added,
                     int32_t scale_step);

}  // namespace et_cm33::layers
