// Four output pixels at a time: their windows are widened to 16 bits once, and then meet each pair
// of filters, at 14 cycles for 16 multiplications.
#include "pairs.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

constexpr int32_t kPixels = 4;
constexpr int32_t kUnrolled = 16;

// The starts of two sums, two multipliers, and a word with two shifts and the first channel.
constexpr int32_t kPairWordsBesideWeights = 5;

// Two values of each of the four windows.
struct [[gnu::may_alias]] Step {
  uint32_t pixels[kPixels];
};
using Half [[gnu::may_alias]] = int16_t;

struct Job {
  const Step *windows, *windows_end;
  // The first step stands apart. This many more come before the whole rounds of the loop.
  int32_t odd_steps;
  const uint32_t* filters_end;
  int32_t pixel_bytes, zero_point;
};

// r0 filters, r1 windows, r2 a word of weights, r3 the second filter's, ip and lr two pixels'
// values. r4 to r7 sum both filters for the four pixels, and r8 to r11 the second alone.
[[gnu::naked, gnu::noipa]] void multiply_windows(const uint32_t*, int8_t*, const Job&) {
  asm(R"(
  .macro step a0, a1, a2, b0, b1, b2, next=
    ldr r2, [r0], #4
    ldrd ip, lr, [r1], #8
    sxtb16 r3, r2
    smlad r4, r2, ip, \a0
    smlad r5, r2, lr, \a1
    smlad r8, r3, ip, \b0
    smlad r9, r3, lr, \b1
    ldrd ip, lr, [r1], #8
    smlad r6, r2, ip, \a2
    smlad r7, r2, lr, r7
    .ifnb \next
    ldr r2, [sp, #\next]
    .endif
    smlad r10, r3, ip, \b2
    smlad r11, r3, lr, r11
  .endm
  .macro finish a, b
    asrs \a, \a, lr
    adc \a, \a, r3
    asrs \b, \b, r2
    adc \b, \b, r3
    ssat \a, #8, \a
    ssat \b, #8, \b
    strb \a, [r1]
    strb \b, [r1, #1]
  .endm
    @ The job and then the output go on the stack.
    push {r1, r4-r11, lr}
    ldm r2, {r4-r9}
    push {r4-r9}
  1:
    ldr r1, [sp, #0]
    ldrd r7, r11, [r0], #8
    step r7, r7, r7, r11, r11, r11, 8
    tbh [pc, r2, lsl #1]
  2:
    .irp left, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    .hword (4f - 2b - \left * (4f - 3f) / 16) / 2
    .endr
  3:
    .rept 16
    step r4, r5, r6, r8, r9, r10
    .endr
  4:
    ldr r2, [sp, #4]
    cmp r1, r2
    bne 3b

    ldm r0!, {r2, ip, lr}
    sub r4, r4, r8
    sub r5, r5, r9
    sub r6, r6, r10
    sub r7, r7, r11
    .irp sum, r4, r5, r6, r7
    asrs \sum, \sum, #8
    .endr
    bcs 7f
  6:
    .irp sum, r4, r5, r6, r7
    smmlar \sum, \sum, r2, \sum
    .endr
    ldr r3, [sp, #20]
    .irp sum, r8, r9, r10, r11
    smmlar \sum, \sum, ip, \sum
    .endr
    @ Negative values round away from zero, which cannot show after a ReLU.
    cmn r3, #128
    ldr r1, [sp, #24]
    beq 5f
    .irp sum, r4, r5, r6, r7, r8, r9, r10, r11
    add \sum, \sum, \sum, asr #31
    .endr
  5:
    lsr r2, lr, #8
    add r1, r1, lr, lsr #16
    ldr ip, [sp, #16]
    finish r4, r8
    add r1, ip
    ldr r4, [sp, #12]
    finish r5, r9
    add r1, ip
    finish r6, r10
    add r1, ip
    finish r7, r11
    cmp r0, r4
    bne 1b
    add sp, #28
    pop {r4-r11, pc}
  7:
    .irp sum, r4, r5, r6, r7
    negs \sum, \sum
    .endr
    b 6b
  .purgem step
  .purgem finish
  )");
}

// Each four values become two steps: values 0 and 2, then 1 and 3. The last few stay in order.
[[gnu::always_inline]] inline Step* widen(const int8_t* const (&runs)[kPixels], int32_t count,
                                          Step* steps) {
  const int8_t *first = runs[0], *second = runs[1], *third = runs[2], *fourth = runs[3];
  for (const Step* end = steps + count / 4u * 2; steps != end;) {
    asm volatile(R"(
      ldr r8, [%0], #4
      ldr r9, [%1], #4
      ldr r10, [%2], #4
      ldr r11, [%3], #4
      sxtb16 r2, r8
      sxtb16 r3, r9
      strd r2, r3, [%4], #32
      sxtb16 r2, r10
      sxtb16 r3, r11
      strd r2, r3, [%4, #-24]
      .irp word, r8, r9, r10, r11
      sxtb16 \word, \word, ror #8
      .endr
      stmdb %4, {r8-r11})"
                 : "+r"(first), "+r"(second), "+r"(third), "+r"(fourth), "+r"(steps)
                 :
                 : "r2", "r3", "r8", "r9", "r10", "r11", "memory");
  }
  const int32_t left = count & 3;
#pragma GCC unroll 3
  for (int32_t index = 0; index < 3; ++index) {
    if (index == left) break;
    Half* halves = reinterpret_cast<Half*>(steps + index / 2) + index % 2;
    halves[0] = first[index], halves[2] = second[index];
    halves[4] = third[index], halves[6] = fourth[index];
  }
  // After an odd count, a half is left as it was. Its weights are 0.
  return steps + (left + 1) / 2;
}

// One row of a window that does not lie side by side in the input. `row` is null on the padding.
[[gnu::noinline]] const int8_t* stage(const Packed& layer, const int8_t* row, int32_t column,
                                      int8_t* staged) {
  const int32_t depth = layer.input_channels, dilation = layer.columns.dilation;
  const uint32_t width = row ? layer.columns.input : 0;
  const uint32_t zeros = (layer.input_zero_point & 0xFF) * 0x01010101u;
  int8_t* target = staged;
  for (int32_t taps = layer.columns.kernel; taps > 0; --taps, column += dilation) {
    int8_t* const end = target + depth;
    if (static_cast<uint32_t>(column) < width) {
      const int8_t* source = row + column * depth;
      for (; end - target >= 4; target += 4, source += 4) std::memcpy(target, source, 4);
      while (target != end) *target++ = *source++;
    } else {
      for (; end - target >= 4; target += 4) std::memcpy(target, &zeros, 4);
      while (target != end) *target++ = zeros;
    }
  }
  return staged;
}

[[gnu::noinline]] void gather(const Packed& layer, const int8_t* image, uint32_t position,
                              Step* steps, int8_t* staging) {
  const Axis &rows = layer.rows, &columns = layer.columns;
  const int32_t depth = layer.input_channels, run = columns.kernel * depth;
  const int32_t line = columns.input * depth;
  // Windows that start before these lie wholly in the input.
  const uint32_t top_limit = std::max<int32_t>(rows.input - (rows.kernel - 1) * rows.dilation, 0);
  const uint32_t left_limit =
      columns.dilation == 1 ? std::max<int32_t>(columns.input - columns.kernel + 1, 0) : 0;
  int32_t tops[kPixels], lefts[kPixels];
  const int8_t* starts[kPixels];
  int32_t top = position / columns.output * rows.stride - rows.padding;
  int32_t x = position % columns.output;
  bool are_inside = true;
#pragma GCC unroll 4
  for (int32_t pixel = 0; pixel < kPixels; ++pixel) {
    const int32_t left = x * columns.stride - columns.padding;
    tops[pixel] = top, lefts[pixel] = left, starts[pixel] = image + top * line + left * depth;
    if (static_cast<uint32_t>(top) >= top_limit || static_cast<uint32_t>(left) >= left_limit)
      are_inside = false;
    if (++x == columns.output) x = 0, top += rows.stride;
  }
  for (int32_t down = 0, end = rows.kernel * rows.dilation; down != end; down += rows.dilation) {
    const int32_t offset = down * line;
    const int8_t* runs[] = {starts[0] + offset, starts[1] + offset, starts[2] + offset,
                            starts[3] + offset};
    if (!are_inside) {
#pragma GCC unroll 4
      for (int32_t pixel = 0; pixel < kPixels; ++pixel) {
        const int32_t y = tops[pixel] + down;
        const bool has_row = static_cast<uint32_t>(y) < static_cast<uint32_t>(rows.input);
        if (!has_row || static_cast<uint32_t>(lefts[pixel]) >= left_limit)
          runs[pixel] = stage(layer, has_row ? image + y * line : nullptr, lefts[pixel],
                              staging + pixel * run);
      }
    }
    steps = widen(runs, run, steps);
  }
}

bool needs_staging(const Packed& layer) {
  const auto leaves_input = [](const Axis& axis) {
    return axis.padding > 0 ||
           (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation >= axis.input;
  };
  return layer.columns.dilation != 1 || leaves_input(layer.rows) || leaves_input(layer.columns);
}

}  // namespace

bool convolve_packed(const PackedCall& call) {
  const Packed& layer = call.layer;
  const int32_t run = layer.columns.kernel * layer.input_channels;
  const int32_t steps = layer.rows.kernel * ((run + 1) / 2);
  const int32_t pixels = layer.rows.output * layer.columns.output;
  // Pairs may overlap, so there may be more of them than half the filters.
  const size_t pair_words = steps + kPairWordsBesideWeights;
  if (pixels < kPixels || call.filter_words % pair_words != 0 ||
      call.filter_words < pairs_of(layer) * pair_words ||
      call.scratch_bytes < steps * sizeof(Step) + (needs_staging(layer) ? kPixels * run : 0))
    return false;
  Step* const windows = static_cast<Step*>(call.scratch);
  const Job job{windows,
                windows + steps,
                (steps - 1) % kUnrolled,
                layer.filters() + call.filter_words,
                layer.output_channels,
                layer.output_zero_point};
  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    const int8_t* image = call.input + batch * layer.image_bytes();
    for (int32_t next = 0; next < pixels; next += kPixels) {
      // The last four overlap those before them.
      const int32_t position = std::min(next, pixels - kPixels);
      gather(layer, image, position, windows, reinterpret_cast<int8_t*>(windows + steps));
      multiply_windows(layer.filters(), call.output + (batch * pixels + position) * job.pixel_bytes,
                       job);
    }
  }
  narrow(call.output, layer.output_bytes(), layer.lowest, layer.highest);
  return true;
}

}  // namespace et_cm33::layers

#endif
