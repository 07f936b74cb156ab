// A 3x3 filter over one channel: the weights and the window stay in registers, and each step along
// a row loads only the columns that are new.
#include "walk.h"

namespace et_cm33::tensors {
namespace {

struct Column {
  float top, middle, bottom;
};

[[gnu::noinline]] void filter_plane(const Images& images, const char* plane, char* out_plane,
                                    const Column (&filter)[3], float bias) {
  static constexpr float kZero = 0;
  const Axis &rows = images.rows, &columns = images.columns;
  const Column first = filter[0], second = filter[1], third = filter[2];
  const int32_t out_step = images.out.steps[3];
  const bool skips = columns.stride == 2;
  for (int32_t row = 0; row < rows.output; ++row) {
    // A row of padding is one zero, read again and again.
    const char* lines[3];
    int32_t steps[3];
#pragma GCC unroll 3
    for (int32_t tap = 0; tap < 3; ++tap) {
      const uint32_t y = row * rows.stride - rows.padding + tap * rows.dilation;
      const bool is_inside = y < static_cast<uint32_t>(rows.input);
      lines[tap] =
          is_inside ? plane + y * images.input.steps[2] : reinterpret_cast<const char*>(&kZero);
      steps[tap] = is_inside ? images.input.steps[3] : 0;
    }
    int32_t unread = columns.input;
    const auto read = [&] {
      if (__builtin_expect(--unread < 0, 0)) return Column{};
      const Column column{at(lines[0]), at(lines[1]), at(lines[2])};
      lines[0] += steps[0], lines[1] += steps[1], lines[2] += steps[2];
      return column;
    };
    const auto times = [](const Column& values, const Column& weights) {
      return values.top * weights.top + values.middle * weights.middle +
             values.bottom * weights.bottom;
    };
    // The sums of this output and the next, as far as the columns read so far give them.
    Column column = columns.padding ? Column{} : read();
    float sum = bias + times(column, first);
    char* out = out_plane + row * images.out.steps[2];
    if (skips) {
      for (int32_t left = columns.output; left > 0; --left, out += out_step) {
        sum += times(read(), second);
        column = read();
        at(out) = sum + times(column, third);
        sum = bias + times(column, first);
      }
      continue;
    }
    column = read();
    sum += times(column, second);
    float next = bias + times(column, first);
    for (int32_t left = columns.output; left > 0; --left, out += out_step) {
      column = read();
      at(out) = sum + times(column, third);
      sum = next + times(column, second);
      next = bias + times(column, first);
    }
  }
}

}  // namespace

bool convolve_3x3_planes(const Images& images, const View& weights, const float* biases) {
  const View &input = images.input, &out = images.out;
  const Axis& columns = images.columns;
  const int32_t filters = out.sizes[1] / input.sizes[1];
  // With four filters to a channel, tiles are quicker.
  if (images.rows.kernel != 3 || columns.kernel != 3 || columns.dilation != 1 ||
      columns.stride > 2 || columns.padding > 1 || filters >= 4)
    return false;
  for (int32_t batch = 0; batch < out.sizes[0]; ++batch) {
    for (int32_t channel = 0; channel < out.sizes[1]; ++channel) {
      Column filter[3];
      for (int32_t tap = 0; tap < 3; ++tap) {
        const char* top =
            &at<char>(weights.data, channel * weights.steps[0] + tap * weights.steps[3]);
        filter[tap] = {at(top), at(top, weights.steps[2]), at(top, 2 * weights.steps[2])};
      }
      filter_plane(
          images,
          &at<char>(input.data, batch * input.steps[0] + channel / filters * input.steps[1]),
          &at<char>(out.data, batch * out.steps[0] + channel * out.steps[1]), filter,
          biases ? biases[channel] : 0);
    }
  }
  return true;
}

}  // namespace et_cm33::tensors
