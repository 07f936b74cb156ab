// Tiles of pixels by filters, with their sums in registers. A table says where each tap lies in the
// input and in the weights, so one loop serves every layout, stride, dilation and border.
#include "stretches.h"
#include "walk.h"

namespace et_cm33::tensors {
namespace {

constexpr int32_t kTile = 4;
// A deeper filter takes several rounds.
constexpr int32_t kTableTaps = 48;

struct Tap {
  int32_t input, weight;
};

struct Round {
  Tap taps[kTableTaps];
  const Tap* end;
  // Later rounds add to the output.
  bool is_first;
  const char* weights;
  const float* biases;
  // Of the output: in all, and in a group.
  int32_t channels, filters;
  int32_t input_group_step, weight_group_step, weight_filter_step, out_filter_step;
};

// Filters `first` to `end` of every group. Pixels that are side by side in memory need only one
// address.
template <int32_t kPixels, int32_t kFilters, bool kSideBySide = false>
[[gnu::noinline, gnu::flatten]] void multiply_tiles(const Round& round, const char* const* inputs,
                                                    char* const* outs, int32_t first, int32_t end) {
  const auto each_sum = [](auto visit) {
    unrolled<kPixels * kFilters>([&](int32_t index) { visit(index % kPixels, index / kPixels); });
  };
  for (int32_t filter = first; filter < end; filter += kFilters) {
    const char *images[kPixels], *weights[kFilters];
    each_sum([&](int32_t pixel, int32_t lane) {
      images[pixel] = inputs[pixel];
      weights[lane] = round.weights + (filter + lane) * round.weight_filter_step;
    });
    for (int32_t channel = filter; channel < round.channels; channel += round.filters) {
      const auto out = [&](int32_t pixel, int32_t lane) -> float& {
        return at(outs[pixel], (channel + lane) * round.out_filter_step);
      };
      float sums[kPixels][kFilters];
      if (!round.is_first)
        each_sum([&](int32_t pixel, int32_t lane) { sums[pixel][lane] = out(pixel, lane); });
      else if (round.biases)
        each_sum(
            [&](int32_t pixel, int32_t lane) { sums[pixel][lane] = round.biases[channel + lane]; });
      else
        each_sum([&](int32_t pixel, int32_t lane) { sums[pixel][lane] = 0; });
      const Tap *tap = round.taps, *const last = round.end;
      const auto add_tap = [&] {
        each_sum([&](int32_t pixel, int32_t lane) {
          const float value =
              kSideBySide ? (&at(images[0], tap->input))[pixel] : at(images[pixel], tap->input);
          sums[pixel][lane] += value * at(weights[lane], tap->weight);
        });
        ++tap;
      };
      // With one filter, a tap is too little work for a branch.
      if (kFilters == 1 && (last - tap) % 2 != 0) add_tap();
      while (tap != last) unrolled<kFilters == 1 ? 2 : 1>([&](int32_t) { add_tap(); });
      each_sum([&](int32_t pixel, int32_t lane) { out(pixel, lane) = sums[pixel][lane]; });
      unrolled<kPixels>([&](int32_t pixel) { images[pixel] += round.input_group_step; });
      unrolled<kFilters>([&](int32_t lane) { weights[lane] += round.weight_group_step; });
    }
  }
}

template <int32_t kPixels>
void multiply_pixels(const Round& round, const char* const* inputs, char* const* outs) {
  const int32_t tiled = round.filters & -kTile;
  if (tiled > 0) multiply_tiles<kPixels, kTile>(round, inputs, outs, 0, tiled);
  if (tiled == round.filters) return;
  if constexpr (kPixels == kTile) {
    const auto follows = [&](int32_t pixel) {
      return inputs[pixel] == inputs[0] + pixel * sizeof(float);
    };
    if (follows(1) && follows(2) && follows(3))
      return multiply_tiles<kTile, 1, true>(round, inputs, outs, tiled, round.filters);
  }
  multiply_tiles<kPixels, 1>(round, inputs, outs, tiled, round.filters);
}

void run_round(const Round& round, const Images& images, const Stretch& rows,
               const Stretch& columns) {
  const View &input = images.input, &out = images.out;
  const int32_t input_step = columns.advance * input.steps[3],
                out_step = columns.output.step * out.steps[3];
  const char* inputs[kTile];
  char* outs[kTile];
  int32_t count = 0;
  for (int32_t batch = 0; batch < out.sizes[0]; ++batch) {
    for (int32_t row = 0; row < rows.outputs; ++row) {
      const char* from =
          &at<char>(input.data, batch * input.steps[0] + row * rows.advance * input.steps[2]);
      char* to =
          &at<char>(out.data, batch * out.steps[0] +
                                  (rows.output.first + row * rows.output.step) * out.steps[2] +
                                  columns.output.first * out.steps[3]);
      for (int32_t left = columns.outputs; left > 0; --left, from += input_step, to += out_step) {
        inputs[count] = from, outs[count] = to;
        if (++count == kTile) multiply_pixels<kTile>(round, inputs, outs), count = 0;
      }
    }
  }
  while (count-- > 0) multiply_pixels<1>(round, inputs + count, outs + count);
}

}  // namespace

// In float_depthwise.cpp. False for a layer that it does not suit.
bool convolve_3x3_planes(const Images& images, const View& weights, const float* biases);

void convolve(const Images& images, const View& weights, const float* biases, int32_t groups,
              bool is_transposed) {
  const View& input = images.input;
  const int32_t depth = input.sizes[1] / groups;
  if (depth == 1 && !is_transposed && convolve_3x3_planes(images, weights, biases)) return;
  Round round;
  round.weights = static_cast<const char*>(weights.data), round.biases = biases;
  round.channels = images.out.sizes[1], round.filters = images.out.sizes[1] / groups;
  round.input_group_step = depth * input.steps[1];
  round.weight_group_step = weights.sizes[0] / groups * weights.steps[0];
  round.weight_filter_step = weights.steps[is_transposed],
  round.out_filter_step = images.out.steps[1];
  const int32_t weight_channel_step = weights.steps[!is_transposed];

  Stretch rows, columns;
  for (Stretches down(images.rows, is_transposed); down.next(rows);) {
    for (Stretches along(images.columns, is_transposed); along.next(columns);) {
      Tap* tap = round.taps;
      round.is_first = true;
      const auto finish_round = [&] {
        round.end = tap;
        run_round(round, images, rows, columns);
        tap = round.taps, round.is_first = false;
      };
      for (int32_t row = 0; row < rows.taps; ++row) {
        for (int32_t column = 0; column < columns.taps; ++column) {
          Tap next{(rows.input.first + row * rows.input.step) * input.steps[2] +
                       (columns.input.first + column * columns.input.step) * input.steps[3],
                   (rows.tap.first + row * rows.tap.step) * weights.steps[2] +
                       (columns.tap.first + column * columns.tap.step) * weights.steps[3]};
          for (int32_t left = depth; left > 0; --left) {
            if (tap == round.taps + kTableTaps) finish_round();
            *tap++ = next;
            next.input += input.steps[1], next.weight += weight_channel_step;
          }
        }
      }
      finish_round();
    }
  }
}

}  // namespace et_cm33::tensors
