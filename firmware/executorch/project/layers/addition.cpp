#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

constexpr int32_t kLeftShift = 20;

// The operand of the larger scale is always halved, which needs no rounding.
bool is_halved(const Scaled& operand) {
  return operand.multiplier == 1 << 30 && operand.shift == 0;
}

// One bit more to the left and to the right changes nothing where the multiplier is exact.
template <int32_t left_shift>
[[gnu::noinline]] void add_to_halved(const int8_t* first, const int8_t* second, int8_t* output,
                                     int32_t count, const Addition& addition) {
  const int32_t first_offset = addition.first.offset * (1 << (kLeftShift - 1));
  const int32_t second_offset = addition.second.offset * (1 << left_shift);
  const uint32_t second_doubled = uint32_t(addition.second.multiplier) << 1;
  const uint32_t doubled = uint32_t(addition.sum.multiplier) << 1;
  const int32_t second_right = left_shift - kLeftShift - addition.second.shift;
  const int32_t right = -addition.sum.shift, offset = addition.sum.offset;
  int32_t a, b;
  asm volatile(R"(
    ldrsb %[b], [%[second]], #1
    b 2f
  1:
    ldrsb %[b], [%[second]], #1
    ssat %[a], #8, %[a]
    strb %[a], [%[output]], #1
  2:
    add %[b], %[second_offset], %[b], lsl %[left_shift]
    ldrsb %[a], [%[first]], #1
    smmlar %[b], %[b], %[second_doubled], %[b]
    add %[a], %[first_offset], %[a], lsl #19
    add %[b], %[b], %[b], asr #31
    asrs %[b], %[b], %[second_right]
    adc %[a], %[a], %[b]
    smmlar %[a], %[a], %[doubled], %[a]
    add %[a], %[a], %[a], asr #31
    asrs %[a], %[a], %[right]
    adc %[a], %[a], %[offset]
    subs %[count], #1
    bne 1b
    ssat %[a], #8, %[a]
    strb %[a], [%[output]])"
               : [a] "=&r"(a), [b] "=&r"(b), [first] "+&r"(first), [second] "+&r"(second),
                 [output] "+&r"(output), [count] "+&r"(count)
               : [first_offset] "r"(first_offset), [second_offset] "r"(second_offset),
                 [second_doubled] "r"(second_doubled), [second_right] "r"(second_right),
                 [doubled] "r"(doubled), [right] "r"(right), [offset] "r"(offset),
                 [left_shift] "I"(left_shift)
               : "cc", "memory");
}

// Filling the table takes about as long as it saves on this many.
constexpr int32_t kWorthATable = 1024;

// A table has each value of the second operand as a doubled sum, with the first one's offset.
[[gnu::noinline]] void add_by_table(const int8_t* first, const int8_t* second, int8_t* output,
                                    int32_t count, const Addition& addition) {
  const Scaled &scaled = addition.second, &sum = addition.sum;
  int32_t table[256];
  for (int32_t value = INT8_MIN; value <= INT8_MAX; ++value)
    table[value & 0xFF] =
        2 * scale((value + scaled.offset) * (1 << kLeftShift), scaled.multiplier, scaled.shift) +
        addition.first.offset * (1 << kLeftShift);
  int32_t a, b, c, d;
  asm volatile(R"(
  1:
    ldrb %[a], [%[second]], #1
    ldrb %[b], [%[second]], #1
    ldrsb %[c], [%[first]], #1
    ldrsb %[d], [%[first]], #1
    ldr %[a], [%[table], %[a], lsl #2]
    ldr %[b], [%[table], %[b], lsl #2]
    add %[a], %[a], %[c], lsl #20
    add %[b], %[b], %[d], lsl #20
    add %[c], %[rounding], %[a], asr #31
    add %[d], %[rounding], %[b], asr #31
    smmlar %[a], %[a], %[multiplier], %[c]
    smmlar %[b], %[b], %[multiplier], %[d]
    asr %[a], %[a], %[right]
    asr %[b], %[b], %[right]
    ssat %[a], #8, %[a]
    ssat %[b], #8, %[b]
    strb %[a], [%[output]], #1
    strb %[b], [%[output]], #1
    subs %[count], #2
    bne 1b)"
               : [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c), [d] "=&r"(d), [first] "+&r"(first),
                 [second] "+&r"(second), [output] "+&r"(output), [count] "+&r"(count)
               : [table] "r"(table), [multiplier] "r"(sum.multiplier), [right] "r"(-sum.shift),
                 [rounding] "r"(rounding_of(-sum.shift, sum.offset))
               : "cc", "memory");
}

}  // namespace

void add(const int8_t* first, const int8_t* second, int8_t* output, int32_t count,
         Addition addition) {
  if (!is_halved(addition.first))
    std::swap(first, second), std::swap(addition.first, addition.second);
  const Scaled &a = addition.first, &b = addition.second, &sum = addition.sum;
  const bool is_quick = addition.left_shift == kLeftShift && is_halved(a) &&
                        (is_halved(b) || is_usual(b.multiplier, b.shift)) &&
                        is_usual(sum.multiplier, sum.shift);
  int32_t done = 0;
  if (is_quick && count >= kWorthATable && -sum.shift <= kMostRoundingShift)
    add_by_table(first, second, output, done = count & ~1, addition);
  if (is_quick && done < count) {
    if (is_halved(b))
      add_to_halved<kLeftShift + 1>(first + done, second + done, output + done, count - done,
                                    addition);
    else
      add_to_halved<kLeftShift>(first + done, second + done, output + done, count - done, addition);
  } else {
    const auto scaled = [&](int32_t value, const Scaled& by) {
      return scale(uint32_t(value + by.offset) << addition.left_shift, by.multiplier, by.shift);
    };
    for (int32_t index = done; index < count; ++index)
      output[index] = rescale_any(scaled(first[index], a) + scaled(second[index], b),
                                  sum.multiplier, sum.shift, sum.offset);
  }
  narrow(output, count, addition.lowest, addition.highest);
}

}  // namespace et_cm33::layers

#endif
