// Depthwise with at most three taps, down the rows or along the columns, at any dilation. It reads
// the input in place, one channel of one row at a time.
#include <et_cm33/packed.h>

#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

constexpr int32_t kTaps = 3;

struct Filter {
  int32_t bias, multiplier;
  int8_t weights[kTaps];
  uint8_t right_shift;
};

// Neighbouring outputs whose taps meet the padding alike. The pointers are at channel 0.
struct Run {
  int32_t count;
  int8_t* output;
  // A tap on the padding has no weight, so it may read any memory: it gets the output.
  const int8_t* inputs[kTaps];
  bool is_inside[kTaps];
};

// The assembly loads it into r0 to r11. The sums are doubled: see rounding_of.
struct Job {
  const int8_t* inputs[kTaps];
  // One step ahead, since the index has moved on when an output is stored.
  int8_t* output;
  int32_t last_index, step, count;
  int32_t bias, multiplier, rounding;
  // The shift, and then the weights.
  int16_t halves[1 + kTaps];
};

[[gnu::naked, gnu::noipa]] void filter_channel(const Job&) {
  asm(R"(
  .macro one_output
    ldrsb r6, [r0, r4]
    ldrsb ip, [r1, r4]
    ldrsb lr, [r2, r4]
    smlabt r6, r6, r10, r7
    smlabb r6, ip, r11, r6
    smlabt r6, lr, r11, r6
    subs r4, r4, r5
    add ip, r9, r6, asr #31
    smmlar r6, r6, r8, ip
    asr r6, r6, r10
    ssat r6, #8, r6
    strb r6, [r3, r4]
  .endm
    push {r4-r11, lr}
    ldm r0, {r0-r11}
    lsrs r6, r6, #1
    bcs 2f
  1:
    one_output
  2:
    one_output
    bge 1b
    pop {r4-r11, pc}
  .purgem one_output
  )");
}

[[gnu::noinline]] void filter_run(const Packed& layer, const Run& run) {
  const int32_t channels = layer.output_channels;
  Job job{{run.inputs[0], run.inputs[1], run.inputs[2]},
          run.output + channels,
          (run.count - 1) * channels,
          channels,
          run.count};
  const auto* filter = reinterpret_cast<const Filter*>(layer.filters());
  for (const Filter* end = filter + channels; filter != end; ++filter, ++job.output) {
    int32_t bias = filter->bias;
#pragma GCC unroll 3
    for (int32_t tap = 0; tap < kTaps; ++tap) {
      if (run.is_inside[tap])
        job.halves[1 + tap] = 2 * filter->weights[tap];
      else
        bias += layer.input_zero_point * filter->weights[tap];
    }
    job.bias = 2 * bias, job.multiplier = filter->multiplier, job.halves[0] = filter->right_shift;
    job.rounding = rounding_of(filter->right_shift, layer.output_zero_point);
    filter_channel(job);
    ++job.inputs[0], ++job.inputs[1], ++job.inputs[2];
  }
}

// It lasts until a tap enters the input or leaves it.
Run run_at(const Packed& layer, const int8_t* image, int32_t y, int32_t x, int8_t* output) {
  const Axis &rows = layer.rows, &columns = layer.columns;
  Run run{columns.output - x, output, {output, output, output}, {}};
  for (int32_t tap = 0; tap < rows.kernel * columns.kernel; ++tap) {
    const int32_t row = y * rows.stride - rows.padding + tap / columns.kernel * rows.dilation;
    const int32_t column = x - columns.padding + tap % columns.kernel * columns.dilation;
    if (row < 0 || row >= rows.input || column >= columns.input) continue;
    run.count = std::min(run.count, column < 0 ? -column : columns.input - column);
    if (column < 0) continue;
    run.is_inside[tap] = true;
    run.inputs[tap] = image + (row * columns.input + column) * layer.input_channels;
  }
  return run;
}

}  // namespace

bool convolve_three_taps_packed(const PackedCall& call) {
  const Packed& layer = call.layer;
  const int32_t channels = layer.output_channels;
  if (call.filter_words != channels * sizeof(Filter) / 4 || layer.input_channels != channels ||
      layer.rows.kernel * layer.columns.kernel > kTaps || layer.columns.stride != 1)
    return false;
  int8_t* output = call.output;
  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    for (int32_t y = 0; y < layer.rows.output; ++y) {
      for (int32_t x = 0; x < layer.columns.output;) {
        const Run run = run_at(layer, call.input + batch * layer.image_bytes(), y, x, output);
        filter_run(layer, run);
        x += run.count, output += run.count * channels;
      }
    }
  }
  narrow(call.output, layer.output_bytes(), layer.lowest, layer.highest);
  return true;
}

}  // namespace et_cm33::layers

#endif
