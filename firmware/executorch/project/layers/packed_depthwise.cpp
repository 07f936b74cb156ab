// Depthwise 3x3, one channel at a time: it is copied into a padded plane of halfwords, and its nine
// weights then stay in registers. The plane's lines follow the image's longer side.
#include "pairs.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

struct Filter {
  int32_t bias;
  uint32_t doubled_multiplier;
  int8_t weights[3][3];
  uint8_t right_shift;
  uint16_t input_channel;
};

using Half [[gnu::may_alias]] = int16_t;

// The assembly reads it by offsets. Steps are in bytes.
struct Job {
  // For each line of the filter, weights 0 and 1, then 1 and 2.
  uint32_t weights[6];
  int32_t bias, doubled_multiplier, right_shift, zero_point;
  int32_t output_step, outputs_in_line, plane_line_step, output_line_step;
};

// Two outputs at a time. r0 plane, r1 its pitch, r2 output, r3 outputs left in the line, r4 and r5
// the sums, r6 to r11 the weights. What comes between the two macros adds the taps to the bias,
// which is in r5, and loads the multiplier into ip.
asm(R"(
  .macro begin_plane
    ldr ip, [sp]
    push {r4-r11, lr}
    push {r0, r2, r3}
    add lr, ip, #24
    ldm lr, {r4-r11}
    push {r4-r11}
    ldm ip, {r6-r11}
  1:
    ldr r3, [sp, #20]
  2:
    ldr r5, [sp, #0]
  .endm
  .macro end_plane
    ldr lr, [sp, #8]
    smmlar r4, r4, ip, r4
    smmlar r5, r5, ip, r5
    add r4, r4, r4, asr #31
    add r5, r5, r5, asr #31
    ldr ip, [sp, #12]
    asrs r4, r4, lr
    adc r4, r4, ip
    asrs r5, r5, lr
    adc r5, r5, ip
    ldr lr, [sp, #16]
    ssat r4, #8, r4
    ssat r5, #8, r5
    subs r3, #2
    strb r4, [r2]
    bmi 3f
    strb r5, [r2, lr]
    add r2, r2, lr, lsl #1
    bgt 2b
  3:
    ldrd r4, r5, [sp, #24]
    ldrd r0, r2, [sp, #32]
    ldr r3, [sp, #40]
    add r0, r4
    add r2, r5
    subs r3, #1
    strd r0, r2, [sp, #32]
    str r3, [sp, #40]
    bne 1b
    add sp, #44
    pop {r4-r11, pc}
  .endm
)");

// Each takes the plane, its pitch, the output, the number of lines and the job.
[[gnu::naked, gnu::noipa]] void filter_at_stride_1(const Half*, int32_t, int8_t*, int32_t,
                                                   const Job&) {
  asm(R"(
    begin_plane
    ldr ip, [r0, r1, lsl #1]
    ldr lr, [r0, r1]
    smlad r4, ip, r10, r5
    smlatb r5, ip, r10, r5
    ldr ip, [r0], #4
    smlad r4, lr, r8, r4
    smlatb r5, lr, r8, r5
    ldr lr, [r0, r1, lsl #1]
    smlad r4, ip, r6, r4
    smlatb r5, ip, r6, r5
    ldr ip, [r0, r1]
    smlabt r4, lr, r11, r4
    smlad r5, lr, r11, r5
    ldr lr, [r0]
    smlabt r4, ip, r9, r4
    smlad r5, ip, r9, r5
    ldr ip, [sp, #4]
    smlabt r4, lr, r7, r4
    smlad r5, lr, r7, r5
    end_plane
  )");
}

[[gnu::naked, gnu::noipa]] void filter_at_stride_2(const Half*, int32_t, int8_t*, int32_t,
                                                   const Job&) {
  asm(R"(
    begin_plane
    ldr ip, [r0, r1, lsl #1]
    ldr lr, [r0, r1]
    smlad r4, ip, r10, r5
    ldr ip, [r0], #4
    smlad r4, lr, r8, r4
    ldr lr, [r0, r1, lsl #1]
    smlad r4, ip, r6, r4
    ldr ip, [r0, r1]
    smlabt r4, lr, r11, r4
    smlad r5, lr, r10, r5
    ldr lr, [r0], #4
    smlabt r4, ip, r9, r4
    smlad r5, ip, r8, r5
    ldr ip, [r0, r1, lsl #1]
    smlabt r4, lr, r7, r4
    smlad r5, lr, r6, r5
    ldr lr, [r0, r1]
    smlabt r5, ip, r11, r5
    ldr ip, [r0]
    smlabt r5, lr, r9, r5
    smlabt r5, ip, r7, r5
    ldr ip, [sp, #4]
    end_plane
  )");
}

// For a filter with one weight in each line, as a 3x1 is.
[[gnu::naked, gnu::noipa]] void filter_across(const Half*, int32_t, int8_t*, int32_t, const Job&) {
  asm(R"(
    begin_plane
    ldr ip, [r0, r1, lsl #1]
    ldr lr, [r0, r1]
    smlabb r4, ip, r10, r5
    smlatb r5, ip, r10, r5
    ldr ip, [r0], #4
    smlabb r4, lr, r8, r4
    smlatb r5, lr, r8, r5
    smlabb r4, ip, r6, r4
    smlatb r5, ip, r6, r5
    ldr ip, [sp, #4]
    end_plane
  )");
}

struct Copy {
  int32_t lines, count, step, line_step, pitch;
};

[[gnu::noinline]] void copy_channel(const int8_t* line, Half* plane, const Copy& copy) {
  const int32_t lines = copy.lines, count = copy.count, step = copy.step;
  const int32_t line_step = copy.line_step, pitch = copy.pitch;
  for (const Half* last = plane + lines * pitch; plane != last; plane += pitch, line += line_step) {
    const int8_t* source = line;
    Half* target = plane;
    const auto copy_two = [&] {
      int32_t first, second;
      asm volatile(
          "ldrsb %0, [%2]\n ldrsb %1, [%2, %4]\n add %2, %2, %4, lsl #1\n"
          "strh %0, [%3], #2\n strh %1, [%3], #2"
          : "=&r"(first), "=&r"(second), "+&r"(source), "+&r"(target)
          : "r"(step)
          : "memory");
    };
    for (const Half* end = plane + (count & ~3); target != end;) copy_two(), copy_two();
    if (count & 2) copy_two();
    if (count & 1) *target = *source;
  }
}

// Room for an even number of outputs.
int32_t span_of(const Axis& axis) { return ((axis.output + 1) & ~1) * axis.stride + 2; }

int32_t inputs_in_plane(const Axis& axis) {
  return std::clamp<int32_t>(span_of(axis) - axis.padding, 0, axis.input);
}

}  // namespace

bool convolve_depthwise_packed(const PackedCall& call) {
  const Packed& layer = call.layer;
  const bool is_turned = layer.rows.output > layer.columns.output;
  const Axis& along = is_turned ? layer.rows : layer.columns;
  const Axis& across = is_turned ? layer.columns : layer.rows;
  const int32_t pitch = span_of(along), halves = pitch * span_of(across);
  const int32_t depth = layer.input_channels, channels = layer.output_channels;
  if (call.filter_words != channels * sizeof(Filter) / 4 ||
      call.scratch_bytes < halves * sizeof(Half) || along.stride > 2)
    return false;

  Half* const plane = static_cast<Half*>(call.scratch);
  std::fill_n(static_cast<uint32_t*>(call.scratch), halves / 2, twice(layer.input_zero_point));
  Copy copy{inputs_in_plane(across), inputs_in_plane(along), depth, layer.columns.input * depth,
            pitch};
  Job job{};
  job.zero_point = layer.output_zero_point;
  job.output_step = channels, job.output_line_step = layer.columns.output * channels;
  job.outputs_in_line = along.output, job.plane_line_step = 2 * pitch * across.stride;
  if (is_turned)
    std::swap(copy.step, copy.line_step), std::swap(job.output_step, job.output_line_step);
  const int32_t tap_step = is_turned ? 3 : 1, line_step = is_turned ? 1 : 3;

  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    const int8_t* image = call.input + batch * layer.image_bytes();
    int8_t* output = call.output + batch * along.output * across.output * channels;
    const auto* filter = reinterpret_cast<const Filter*>(layer.filters());
    for (const Filter* end = filter + channels; filter != end; ++filter, ++output) {
      copy_channel(image + filter->input_channel, plane + across.padding * pitch + along.padding,
                   copy);
      const auto* taps = reinterpret_cast<const int8_t*>(filter->weights);
#pragma GCC unroll 3
      for (int32_t line = 0; line < 3; ++line, taps += line_step) {
        const int32_t middle = taps[tap_step];
        asm("pkhbt %0, %1, %2, lsl #16"
            : "=r"(job.weights[2 * line])
            : "r"(int32_t{taps[0]}), "r"(middle));
        asm("pkhbt %0, %1, %2, lsl #16"
            : "=r"(job.weights[2 * line + 1])
            : "r"(middle), "r"(int32_t{taps[2 * tap_step]}));
      }
      job.bias = filter->bias, job.doubled_multiplier = filter->doubled_multiplier;
      job.right_shift = filter->right_shift;
      if (along.stride == 2)
        filter_at_stride_2(plane, 2 * pitch, output, across.output, job);
      else if (along.kernel == 1)
        filter_across(plane, 2 * pitch, output, across.output, job);
      else
        filter_at_stride_1(plane, 2 * pitch, output, across.output, job);
    }
  }
  narrow(call.output, layer.output_bytes(), layer.lowest, layer.highest);
  return true;
}

}  // namespace et_cm33::layers

#endif
