// Two output pixels at a time: their windows are widened to 16 bits once, and then meet the filters
// in pairs.
#include <cstring>

#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

// Windows of up to this many values are kept on the stack, in 512 bytes.
constexpr int32_t kSmallWindow = 128;

// Four values of both windows, in the order that SXTB16 gives a word of weights: values 0 and 2 of
// each pixel, then 1 and 3.
struct [[gnu::may_alias]] Quad {
  uint32_t even[2], odd[2];
};
using Half [[gnu::may_alias]] = int16_t;

Half& value_at(Quad* quads, int32_t pixel, uint32_t index) {
  return reinterpret_cast<Half*>(quads + index / 4)[(index & 1) * 4 + pixel * 2 + (index >> 1 & 1)];
}

// Puts `count` input values into one pixel's window, from `index` on.
[[gnu::always_inline]] inline void widen(Quad* quads, int32_t pixel, uint32_t index,
                                         const int8_t* input, int32_t count, int32_t offset) {
  for (; count > 0 && index % 4 != 0; --count) value_at(quads, pixel, index++) = *input++ + offset;
  const uint32_t offsets = twice(offset);
  uint32_t* words = quads[index / 4].even + pixel;
  for (const int8_t* end = input + (count & ~3); input != end; input += 4, words += 4) {
    uint32_t word;
    std::memcpy(&word, input, 4);
    asm("sxtab16 %0, %1, %2" : "=r"(words[0]) : "r"(offsets), "r"(word));
    asm("sxtab16 %0, %1, %2, ror #8" : "=r"(words[2]) : "r"(offsets), "r"(word));
  }
  index += count & ~3;
  for (count &= 3; count > 0; --count) value_at(quads, pixel, index++) = *input++ + offset;
}

// `image` points at the first channel of the filters' group.
[[gnu::noinline]] void gather(const Layer& layer, const int8_t* image, int32_t position,
                              Quad* quads, int32_t pixel) {
  const Taps rows = taps_of(layer, &Plane::height, position / layer.output_size.width);
  const Taps columns = taps_of(layer, &Plane::width, position % layer.output_size.width);
  const int32_t depth = layer.filter_depth, line = layer.kernel.width * depth;
  if (rows.count < layer.kernel.height || columns.count < layer.kernel.width) {
    for (Quad *quad = quads, *end = quads + (layer.kernel.height * line + 3) / 4; quad != end;
         ++quad)
      quad->even[pixel] = quad->odd[pixel] = 0;
  }
  // Neighbouring taps usually lie side by side in the input too, and go in one run.
  const int32_t tap_step = layer.dilation.width * layer.input_channels;
  const int32_t run = tap_step == depth ? columns.count * depth : depth;
  const int32_t row_step = layer.dilation.height * layer.input_size.width * layer.input_channels;
  image += (rows.input * layer.input_size.width + columns.input) * layer.input_channels;
  int32_t start = rows.first * line + columns.first * depth;
  for (int32_t row = 0; row < rows.count; ++row, image += row_step, start += line) {
    const int8_t* input = image;
    for (int32_t done = 0; done < columns.count * depth; done += run, input += tap_step)
      widen(quads, pixel, start + done, input, run, layer.input_offset);
  }
}

// clang-format off
#define ET_CM33_HALF_STEP(rotation)                  \
  "ldrd %[left], %[right], [%[quads]], #8\n"         \
  "sxtb16 %[half], %[first]" rotation "\n"           \
  "smlad %[a_left], %[half], %[left], %[a_left]\n"   \
  "smlad %[a_right], %[half], %[right], %[a_right]\n" \
  "sxtb16 %[half], %[second]" rotation "\n"          \
  "smlad %[b_left], %[half], %[left], %[b_left]\n"   \
  "smlad %[b_right], %[half], %[right], %[b_right]\n"
#define ET_CM33_STEP                       \
  "ldr %[second], [%[weights], %[gap]]\n"  \
  "ldr %[first], [%[weights]], #4\n"       \
  ET_CM33_HALF_STEP("")                    \
  ET_CM33_HALF_STEP(", ror #8")
// clang-format on

[[gnu::always_inline]] inline void store_pair(const Layer& layer, int32_t channel, int32_t left_sum,
                                              int32_t right_sum, int8_t* left, int8_t* right) {
  const int32_t multiplier = layer.multipliers[channel], shift = layer.shifts[channel];
  const int32_t offset = layer.output_offset;
  if (is_usual(multiplier, shift)) {
    left[channel] = rescale_usual(left_sum, multiplier, shift, offset);
    right[channel] = rescale_usual(right_sum, multiplier, shift, offset);
  } else {
    left[channel] = rescale_any(left_sum, multiplier, shift, offset);
    right[channel] = rescale_any(right_sum, multiplier, shift, offset);
  }
}

// Filters `channel` to `end` against both windows. The outputs point at their pixels' channel 0.
[[gnu::noinline]] void multiply_windows(const Layer& layer, Quad* windows, int32_t length,
                                        int32_t channel, int32_t end, int8_t* left_output,
                                        int8_t* right_output) {
  for (; channel < end; channel += 2) {
    // A last odd filter is its own partner.
    const int32_t partner = std::min(channel + 1, end - 1), gap = (partner - channel) * length;
    int32_t a_left = bias_of(layer, channel), a_right = a_left;
    int32_t b_left = bias_of(layer, partner), b_right = b_left;
    const int8_t* weights = layer.weights + channel * length;
    Quad* quads = windows;
    int32_t left, right, half, first, second, steps = length >> 2;
    asm(ET_CM33_REPEAT(ET_CM33_STEP)
        : [a_left] "+&r"(a_left), [a_right] "+&r"(a_right), [b_left] "+&r"(b_left),
          [b_right] "+&r"(b_right), [quads] "+&r"(quads), [weights] "+&r"(weights),
          [steps] "+&r"(steps), [left] "=&r"(left), [right] "=&r"(right), [half] "=&r"(half),
          [first] "=&r"(first), [second] "=&r"(second)
        : [gap] "r"(gap)
        : "cc", "memory");
#pragma GCC unroll 3
    for (int32_t index = 0; index < 3; ++index) {
      if (index == (length & 3)) break;
      left = value_at(quads, 0, index), right = value_at(quads, 1, index);
      a_left += weights[index] * left, a_right += weights[index] * right;
      b_left += weights[gap + index] * left, b_right += weights[gap + index] * right;
    }
    store_pair(layer, channel, a_left, a_right, left_output, right_output);
    store_pair(layer, partner, b_left, b_right, left_output, right_output);
  }
}

// Padding after the input shows only in the output's size.
bool is_unpadded(const Layer& layer, int32_t Plane::*axis) {
  return layer.padding.*axis == 0 &&
         (layer.output_size.*axis - 1) * layer.stride.*axis < layer.input_size.*axis;
}

bool is_pointwise(const Layer& layer) {
  return area_of(layer.kernel) == 1 && layer.filter_depth == layer.input_channels &&
         is_unpadded(layer, &Plane::height) && is_unpadded(layer, &Plane::width);
}

// The one input pixel that a pointwise filter sees.
const int8_t* pixel_under(const Layer& layer, const int8_t* image, int32_t position) {
  const int32_t row = position / layer.output_size.width * layer.stride.height;
  const int32_t column = position % layer.output_size.width * layer.stride.width;
  return image + (row * layer.input_size.width + column) * layer.input_channels;
}

void convolve_image(const Layer& layer, const int8_t* image, int8_t* output, Quad* windows,
                    int32_t length) {
  const int32_t pixels = area_of(layer.output_size), channels = layer.output_channels;
  const int32_t filters = channels / (layer.input_channels / layer.filter_depth);
  const bool pointwise = is_pointwise(layer);
  for (int32_t first = 0; first < channels; first += filters, image += layer.filter_depth) {
    for (int32_t position = 0; position < pixels; position += 2) {
      const int32_t pair[] = {position, std::min(position + 1, pixels - 1)};
      for (int32_t pixel = 0; pixel < 2; ++pixel) {
        if (pointwise)
          widen(windows, pixel, 0, pixel_under(layer, image, pair[pixel]), length,
                layer.input_offset);
        else
          gather(layer, image, pair[pixel], windows, pixel);
      }
      multiply_windows(layer, windows, length, first, first + filters, output + pair[0] * channels,
                       output + pair[1] * channels);
    }
  }
}

}  // namespace

bool convolve(const Layer& layer, void* scratch, size_t scratch_bytes) {
  const int32_t length = area_of(layer.kernel) * layer.filter_depth;
  Quad small[kSmallWindow / 4];
  Quad* windows = small;
  if (length > kSmallWindow) {
    const bool fits = scratch_bytes >= (length + 3) / 4 * sizeof(Quad) &&
                      reinterpret_cast<uintptr_t>(scratch) % alignof(Quad) == 0;
    windows = fits ? static_cast<Quad*>(scratch) : nullptr;
  }
  // The exporter plans no scratch for a pointwise layer, which can be read in place.
  if (!windows && !is_pointwise(layer)) return false;
  const int32_t pixels = area_of(layer.output_size), outputs = pixels * layer.output_channels;
  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    const int8_t* image = layer.input + batch * area_of(layer.input_size) * layer.input_channels;
    int8_t* output = layer.output + batch * outputs;
    if (windows) {
      convolve_image(layer, image, output, windows, length);
      continue;
    }
    for (int32_t position = 0; position < pixels; ++position, output += layer.output_channels)
      multiply_vector(layer, pixel_under(layer, image, position), output, 0, 1);
  }
  apply_activation(layer, layer.batches * outputs);
  return true;
}

}  // namespace et_cm33::layers

#endif
