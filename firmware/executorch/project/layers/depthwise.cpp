#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

// The taps of one output pixel that fall on the input. The pointers are at channel 0 of the first.
struct Window {
  const int8_t* input;
  const int8_t* weights;
  int32_t rows, columns;
  int32_t input_row_step, weight_row_step;
};

[[gnu::always_inline]] inline void store(const Layer& layer, int32_t channel, int32_t sum,
                                         int8_t* output) {
  output[channel] =
      rescale(sum, layer.multipliers[channel], layer.shifts[channel], layer.output_offset);
}

// Runs `add_row(input, weights, sums)` down the window for each four channels from `channel` to
// `end`. `ratio` output channels share an input channel.
template <typename AddRow>
[[gnu::always_inline]] inline void by_fours(const Layer& layer, const Window& window,
                                            int32_t channel, int32_t end, int32_t ratio,
                                            int8_t* output, AddRow add_row) {
  for (; channel < end; channel += 4) {
    int32_t sums[] = {bias_of(layer, channel), bias_of(layer, channel + 1),
                      bias_of(layer, channel + 2), bias_of(layer, channel + 3)};
    const int8_t *input = window.input + channel / ratio, *weights = window.weights + channel;
    for (int32_t row = window.rows; row > 0; --row) {
      add_row(input, weights, sums);
      input += window.input_row_step, weights += window.weight_row_step;
    }
#pragma GCC unroll 4
    for (int32_t lane = 0; lane < 4; ++lane) store(layer, channel + lane, sums[lane], output);
  }
}

// One filter a channel and no gaps in a row, so one index serves both the input and the weights.
[[gnu::noinline]] void multiply_alike(const Layer& layer, const Window& window, int32_t channel,
                                      int32_t end, int8_t* output) {
  const int32_t step = layer.output_channels, last = (window.columns - 1) * step;
  const uint32_t offsets = twice(layer.input_offset);
  const auto add_row = [=](const int8_t* input, const int8_t* weights, int32_t(&sums)[4]) {
    int32_t index = last, x, w, x_even, w_even;
    asm("1: ldr %[x], [%[input], %[index]]\n"
        "ldr %[w], [%[weights], %[index]]\n"
        "sxtab16 %[x_even], %[offsets], %[x]\n"
        "sxtb16 %[w_even], %[w]\n"
        "sxtab16 %[x], %[offsets], %[x], ror #8\n"
        "sxtb16 %[w], %[w], ror #8\n"
        "smlabb %[a], %[x_even], %[w_even], %[a]\n"
        "smlabb %[b], %[x], %[w], %[b]\n"
        "smlatt %[c], %[x_even], %[w_even], %[c]\n"
        "smlatt %[d], %[x], %[w], %[d]\n"
        "subs %[index], %[index], %[step]\n"
        "bge 1b"
        : [a] "+&r"(sums[0]), [b] "+&r"(sums[1]), [c] "+&r"(sums[2]), [d] "+&r"(sums[3]),
          [index] "+&r"(index), [x] "=&r"(x), [w] "=&r"(w), [x_even] "=&r"(x_even),
          [w_even] "=&r"(w_even)
        : [input] "r"(input), [weights] "r"(weights), [offsets] "r"(offsets), [step] "r"(step)
        : "cc", "memory");
  };
  by_fours(layer, window, channel, end, 1, output, add_row);
}

// Each input value serves four filters.
[[gnu::noinline]] void multiply_shared(const Layer& layer, const Window& window, int32_t ratio,
                                       int8_t* output) {
  const int32_t input_step = layer.dilation.width * layer.input_channels;
  const int32_t step = layer.output_channels, offset = layer.input_offset;
  const auto add_row = [=](const int8_t* input, const int8_t* weights, int32_t(&sums)[4]) {
    for (int32_t left = window.columns; left > 0; --left, input += input_step, weights += step) {
      const int32_t value = *input + offset;
#pragma GCC unroll 4
      for (int32_t lane = 0; lane < 4; ++lane) sums[lane] += value * weights[lane];
    }
  };
  by_fours(layer, window, 0, step, ratio, output, add_row);
}

[[gnu::noinline]] void multiply_one(const Layer& layer, const Window& window, int32_t channel,
                                    int32_t ratio, int8_t* output) {
  const int32_t input_step = layer.dilation.width * layer.input_channels;
  int32_t sum = bias_of(layer, channel);
  for (int32_t row = 0; row < window.rows; ++row) {
    const int8_t* input = window.input + row * window.input_row_step + channel / ratio;
    const int8_t* weights = window.weights + row * window.weight_row_step + channel;
    for (int32_t column = 0; column < window.columns; ++column)
      sum += (input[column * input_step] + layer.input_offset) *
             weights[column * layer.output_channels];
  }
  store(layer, channel, sum, output);
}

}  // namespace

void convolve_depthwise(const Layer& layer) {
  const int32_t channels = layer.output_channels, ratio = channels / layer.input_channels;
  const int32_t line = layer.input_size.width * layer.input_channels;
  Window window{};
  window.input_row_step = layer.dilation.height * line;
  window.weight_row_step = layer.kernel.width * channels;
  int8_t* output = layer.output;
  for (int32_t strip = 0; strip < layer.batches * layer.output_size.height; ++strip) {
    const Taps rows = taps_of(layer, &Plane::height, strip % layer.output_size.height);
    const int32_t input_row =
        strip / layer.output_size.height * layer.input_size.height + rows.input;
    for (int32_t column = 0; column < layer.output_size.width; ++column, output += channels) {
      const Taps columns = taps_of(layer, &Plane::width, column);
      window.input = layer.input + input_row * line + columns.input * layer.input_channels;
      window.weights =
          layer.weights + rows.first * window.weight_row_step + columns.first * channels;
      window.rows = columns.count > 0 ? rows.count : 0;
      window.columns = columns.count;
      if (ratio == 1 && layer.dilation.width == 1 && channels >= 4) {
        multiply_alike(layer, window, 0, channels & ~3, output);
        // The last four overlap those before them.
        if (channels % 4 != 0) multiply_alike(layer, window, channels - 4, channels, output);
      } else if (ratio % 4 == 0) {
        multiply_shared(layer, window, ratio, output);
      } else {
        for (int32_t channel = 0; channel < channels; ++channel)
          multiply_one(layer, window, channel, ratio, output);
      }
    }
  }
  apply_activation(layer, output - layer.output);
}

}  // namespace et_cm33::layers

#endif
