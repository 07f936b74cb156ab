#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

// The longer side is the inner loop.
struct Window {
  int32_t lines, line_step, count, step;
};

// Halves round away from zero.
[[gnu::always_inline]] inline int8_t average(int32_t sum, int32_t taps) {
  const int32_t half = static_cast<uint32_t>(taps) / 2;
  return (sum > 0 ? sum + half : sum - half) / taps;
}

[[gnu::noinline]] void average_four(const int8_t* line, const Window& window, int8_t* output) {
  int32_t a = 0, b = 0, c = 0, d = 0;
  for (int32_t lines = window.lines; lines > 0; --lines, line += window.line_step) {
    int32_t index = (window.count - 1) * window.step, word;
    asm("1: ldr %[word], [%[line], %[index]]\n"
        "subs %[index], %[index], %[step]\n"
        "sxtab %[a], %[a], %[word]\n"
        "sxtab %[b], %[b], %[word], ror #8\n"
        "sxtab %[c], %[c], %[word], ror #16\n"
        "sxtab %[d], %[d], %[word], ror #24\n"
        "bge 1b"
        : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [index] "+&r"(index),
          [word] "=&r"(word)
        : [line] "r"(line), [step] "r"(window.step)
        : "cc", "memory");
  }
  const int32_t taps = window.lines * window.count;
  output[0] = average(a, taps), output[1] = average(b, taps);
  output[2] = average(c, taps), output[3] = average(d, taps);
}

int8_t average_one(const int8_t* input, const Window& window) {
  int32_t sum = 0;
  for (int32_t line = 0; line < window.lines; ++line)
    for (int32_t tap = 0; tap < window.count; ++tap)
      sum += input[line * window.line_step + tap * window.step];
  return average(sum, window.lines * window.count);
}

}  // namespace

bool pool_averages(const Layer& layer) {
  const int32_t channels = layer.input_channels, line = layer.input_size.width * channels;
  int8_t* output = layer.output;
  for (int32_t strip = 0; strip < layer.batches * layer.output_size.height; ++strip) {
    const Taps rows = taps_of(layer, &Plane::height, strip % layer.output_size.height);
    const int32_t row = strip / layer.output_size.height * layer.input_size.height + rows.input;
    for (int32_t column = 0; column < layer.output_size.width; ++column, output += channels) {
      const Taps columns = taps_of(layer, &Plane::width, column);
      if (rows.count == 0 || columns.count == 0) return false;
      const Window window = rows.count > columns.count
                                ? Window{columns.count, channels, rows.count, line}
                                : Window{rows.count, line, columns.count, channels};
      const int8_t* input = layer.input + row * line + columns.input * channels;
      int32_t channel = 0;
      for (; channel + 4 <= channels; channel += 4)
        average_four(input + channel, window, output + channel);
      for (; channel < channels; ++channel) output[channel] = average_one(input + channel, window);
    }
  }
  apply_activation(layer, output - layer.output);
  return true;
}

}  // namespace et_cm33::layers

#endif
