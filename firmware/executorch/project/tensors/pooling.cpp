#include <algorithm>
#include <cmath>

#include "stretches.h"
#include "walk.h"

namespace et_cm33::tensors {
namespace {

// Windows of one shape, side by side or one channel after another. Steps are in bytes.
struct Windows {
  int32_t rows, row_step, columns, column_step;
  int32_t count, input_step, out_step;
  // Of a tap's index in its plane.
  int32_t index_row_step, index_column_step, index_step;
  int32_t taps_with_padding;
};

// With ceil_mode, the last window may reach past the padding too.
int32_t taps_with_padding(const Axis& axis, int32_t position) {
  return std::min(axis.kernel, axis.input + 2 * axis.padding - position * axis.stride);
}

// Calls `pool(windows, input, the output's offset, the first tap's index)` for every line of them.
template <typename Pool>
[[gnu::always_inline]] inline void each_line(const Images& images, Pool pool) {
  const View &input = images.input, &out = images.out;
  const int32_t width = images.columns.input;
  Stretch rows, columns;
  for (Stretches down(images.rows, false); down.next(rows);) {
    for (Stretches along(images.columns, false); along.next(columns);) {
      // Each has the steps of the input, the output and the index. The longer is the inner one.
      Loop inner{columns.outputs,
                 {columns.advance * input.steps[3], out.steps[3], columns.advance}};
      Loop outer{out.sizes[1], {input.steps[1], out.steps[1], 0}};
      if (outer.size > inner.size) std::swap(inner, outer);
      const Windows windows{rows.taps,
                            rows.input.step * input.steps[2],
                            columns.taps,
                            columns.input.step * input.steps[3],
                            inner.size,
                            inner.steps[0],
                            inner.steps[1],
                            rows.input.step * width,
                            columns.input.step,
                            inner.steps[2],
                            taps_with_padding(images.rows, rows.output.first) *
                                taps_with_padding(images.columns, columns.output.first)};
      for (int32_t batch = 0; batch < out.sizes[0]; ++batch) {
        for (int32_t row = 0; row < rows.outputs; ++row) {
          const int32_t y = rows.input.first + row * rows.advance, x = columns.input.first;
          const char* from = &at<char>(
              input.data, batch * input.steps[0] + y * input.steps[2] + x * input.steps[3]);
          int32_t to = batch * out.steps[0] + (rows.output.first + row) * out.steps[2] +
                       columns.output.first * out.steps[3];
          int32_t index = y * width + x;
          for (int32_t left = outer.size; left > 0; --left) {
            pool(windows, from, to, index);
            from += outer.steps[0], to += outer.steps[1], index += outer.steps[2];
          }
        }
      }
    }
  }
}

// As in PyTorch, the first of equal values wins, and so does the last NaN.
[[gnu::noinline]] void find_maxima(const Windows& windows, const char* input, char* out,
                                   char* indices, int32_t first_index) {
  for (int32_t left = windows.count; left > 0; --left) {
    float most = -INFINITY;
    int32_t place = first_index;
    for (int32_t row = 0; row < windows.rows; ++row) {
      const char* from = input + row * windows.row_step;
      int32_t index = first_index + row * windows.index_row_step;
      for (int32_t taps = windows.columns; taps > 0; --taps) {
        const float value = at(from);
        if (__builtin_expect(!(value <= most), 0) && (most == most || value != value))
          most = value, place = index;
        from += windows.column_step, index += windows.index_column_step;
      }
    }
    at(out) = most, at<int64_t>(indices) = place;
    input += windows.input_step, first_index += windows.index_step;
    out += windows.out_step, indices += 2 * windows.out_step;
  }
}

// For two rows of two neighbours. False when it may have met NaN, and the line must be done again.
[[gnu::noinline]] bool find_maxima_of_four(const Windows& given, const char* input, char* out,
                                           char* indices, int32_t index) {
  const Windows windows = given;

  float total = 0;
  for (int32_t left = windows.count; left > 0; --left) {
    const char* below = input + windows.row_step;
    const float a = at(input), b = at(input, 4), c = at(below), d = at(below, 4);
    const float top = __builtin_fmaxf(a, b), most = __builtin_fmaxf(top, __builtin_fmaxf(c, d));
    total += (a + b) + (c + d);
    at(out) = most;
    const int32_t place = top == most ? (a != most) : windows.index_row_step + (c != most);
    at<int64_t>(indices) = static_cast<uint32_t>(index + place);
    input += windows.input_step, index += windows.index_step;
    out += windows.out_step, indices += 2 * windows.out_step;
  }
  return total == total;
}

[[gnu::noinline]] void find_averages(const Windows& given, const char* input, char* out,
                                     float factor) {
  const Windows windows = given;
  const char* const end = out + windows.count * windows.out_step;
  if (windows.rows == 2 && windows.columns == 2) {
    for (; out != end; input += windows.input_step, out += windows.out_step) {
      const char* below = input + windows.row_step;
      at(out) = ((at(input) + at(input, windows.column_step)) +
                 (at(below) + at(below, windows.column_step))) *
                factor;
    }
  }
  for (; out != end; input += windows.input_step, out += windows.out_step) {
    float even = 0, odd = 0;
    const char* line = input;
    for (int32_t rows = windows.rows; rows > 0; --rows, line += windows.row_step) {
      const char* from = line;
      for (int32_t twos = windows.columns >> 1; twos > 0; --twos, from += 2 * windows.column_step)
        even += at(from), odd += at(from, windows.column_step);
      if (windows.columns & 1) even += at(from);
    }
    at(out) = (even + odd) * factor;
  }
}

}  // namespace

void pool_maxima(const Images& images, int64_t* indices) {
  each_line(images, [&](const Windows& windows, const char* input, int32_t offset, int32_t index) {
    char *out = &at<char>(images.out.data, offset), *places = &at<char>(indices, 2 * offset);
    if (windows.rows != 2 || windows.columns != 2 || windows.column_step != 4 ||
        windows.index_column_step != 1 || !find_maxima_of_four(windows, input, out, places, index))
      find_maxima(windows, input, out, places, index);
  });
}

void pool_averages(const Images& images, bool counts_padding, int32_t divisor) {
  each_line(images, [&](const Windows& windows, const char* input, int32_t offset, int32_t) {
    const int32_t taps =
        counts_padding ? windows.taps_with_padding : windows.rows * windows.columns;
    find_averages(windows, input, &at<char>(images.out.data, offset),
                  1.0f / (divisor ? divisor : taps));
  });
}

}  // namespace et_cm33::tensors
