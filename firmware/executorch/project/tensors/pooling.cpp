#include <algorithm>
#include <cmath>

#include "stretches.h"
#include "walk.h"

namespace et_cm33::tensors {
namespace {

constexpr int32_t kLanes = 4;

// How far apart two windows are: in bytes, and for their taps' indices in a plane.
struct Spacing {
  int32_t count, input, out, index;
};

// Windows of one shape, along the two longest of an output's rows, columns and channels.
struct Windows {
  int32_t rows, row_step, index_row_step, columns, column_step, index_column_step;
  Spacing inner, outer;
  int32_t taps_with_padding;
};

// Of a window: its first tap, the output's offset in bytes, and that tap's index.
struct Place {
  const char* input;
  int32_t out, index;

  Place moved(const Spacing& by, int32_t times = 1) const {
    return {input + times * by.input, out + times * by.out, index + times * by.index};
  }
};

// With ceil_mode, the last window may reach past the padding too.
int32_t taps_with_padding(const Axis& axis, int32_t position) {
  return std::min(axis.kernel, axis.input + 2 * axis.padding - position * axis.stride);
}

// Calls `pool(windows, the first one's place)` until all outputs are covered.
template <typename Pool>
[[gnu::always_inline]] inline void each_block(const Images& images, Pool pool) {
  const View &input = images.input, &out = images.out;
  const int32_t width = images.columns.input;
  Stretch rows, columns;
  for (Stretches down(images.rows, false); down.next(rows);) {
    for (Stretches along(images.columns, false); along.next(columns);) {
      Spacing ways[] = {
          {columns.outputs, columns.advance * input.steps[3], out.steps[3], columns.advance},
          {out.sizes[1], input.steps[1], out.steps[1], 0},
          {rows.outputs, rows.advance * input.steps[2], out.steps[2], rows.advance * width}};
      for (int32_t first : {1, 0, 1})
        if (ways[first + 1].count > ways[first].count) std::swap(ways[first], ways[first + 1]);
      const Windows windows{rows.taps,
                            rows.input.step * input.steps[2],
                            rows.input.step * width,
                            columns.taps,
                            columns.input.step * input.steps[3],
                            columns.input.step,
                            ways[0],
                            ways[1],
                            taps_with_padding(images.rows, rows.output.first) *
                                taps_with_padding(images.columns, columns.output.first)};
      const int32_t y = rows.input.first, x = columns.input.first;
      for (int32_t batch = 0; batch < out.sizes[0]; ++batch) {
        const Place first{
            &at<char>(input.data, batch * input.steps[0] + y * input.steps[2] + x * input.steps[3]),
            batch * out.steps[0] + rows.output.first * out.steps[2] +
                columns.output.first * out.steps[3],
            y * width + x};
        for (int32_t index = 0; index < ways[2].count; ++index)
          pool(windows, first.moved(ways[2], index));
      }
    }
  }
}

// Calls `visit(the first one's place)` for each `kCount` windows. The last overlap those before
// them.
template <int32_t kCount, typename Visit>
[[gnu::always_inline]] inline void each_group(const Windows& windows, Place first, Visit visit) {
  for (int32_t lines = windows.outer.count; lines > 0;
       --lines, first = first.moved(windows.outer)) {
    for (int32_t next = 0; next < windows.inner.count; next += kCount)
      visit(first.moved(windows.inner, std::min(next, windows.inner.count - kCount)));
  }
}

// Calls `visit(tap, its index less the first's)` for all but a window's first tap.
template <typename Visit>
[[gnu::always_inline]] inline void each_later_tap(const Windows& windows, const char* line,
                                                  Visit visit) {
  const int32_t step = windows.column_step, index_step = windows.index_column_step;
  const char* tap = line + step;
  for (int32_t row = 0, index = index_step, left = windows.columns - 1;;) {
    for (; left > 0; --left, tap += step, index += index_step) visit(tap, index);
    if (++row >= windows.rows) return;
    tap = line += windows.row_step, index = row * windows.index_row_step, left = windows.columns;
  }
}

// A dilated window can lie wholly on the padding.
bool is_empty(const Windows& windows) { return windows.rows == 0 || windows.columns == 0; }

// As in PyTorch, the first of equal values wins, and so does the last NaN.
[[gnu::noinline]] void find_maxima(const Windows& windows, const Place& first, char* out,
                                   char* indices) {
  each_group<1>(windows, first, [&](Place place) {
    float most = -INFINITY;
    int32_t found = 0;
    const auto take = [&](const char* tap, int32_t index) {
      if (at(tap) > most || at(tap) != at(tap)) most = at(tap), found = index;
    };
    if (!is_empty(windows)) take(place.input, 0), each_later_tap(windows, place.input, take);
    at(out, place.out) = most, at<int64_t>(indices, 2 * place.out) = place.index + found;
  });
}

// This and those below return false when they may have met NaN, and all must be done again.
[[gnu::noinline, gnu::flatten]] bool find_maxima_in_lanes(const Windows& windows,
                                                          const Place& first, char* out,
                                                          char* indices) {
  const int32_t step = windows.inner.input;
  float total = 0;
  each_group<kLanes>(windows, first, [&](Place place) {
    float most[kLanes], found[kLanes] = {};
    unrolled<kLanes>([&](int32_t lane) { most[lane] = at(place.input, lane * step); });
    total += (most[0] + most[1]) + (most[2] + most[3]);
    each_later_tap(windows, place.input, [&](const char* tap, int32_t index) {
      // Only its bits matter. Beside the values, it is chosen without a branch.
      const float bits = __builtin_bit_cast(float, index);
      unrolled<kLanes>([&](int32_t lane) {
        const float value = at(tap, lane * step);
        total += value;
        found[lane] = value > most[lane] ? bits : found[lane];
        most[lane] = __builtin_fmaxf(most[lane], value);
      });
    });
    unrolled<kLanes>([&](int32_t lane) {
      at(out, place.out) = most[lane];
      at<int64_t>(indices, 2 * place.out) = place.index + __builtin_bit_cast(uint32_t, found[lane]);
      place = place.moved(windows.inner);
    });
  });
  return total == total;
}

// For one or two rows of two neighbours, which may lie side by side in memory too.
template <int32_t kRows, bool kSideBySide>
[[gnu::noinline]] bool find_maxima_of_pairs(const Windows& windows, Place first, char* all_out,
                                            char* all_indices) {
  const Spacing inner = windows.inner;
  const int32_t row_step = windows.row_step, index_row_step = windows.index_row_step;
  const int32_t step = kSideBySide ? sizeof(float) : windows.column_step;
  float total = 0;
  for (int32_t lines = windows.outer.count; lines > 0;
       --lines, first = first.moved(windows.outer)) {
    const char* input = first.input;
    char *out = all_out + first.out, *indices = all_indices + 2 * first.out;
    int32_t index = first.index, left = inner.count;
    do {
      const float a = at(input), b = at(input, step), top = __builtin_fmaxf(a, b);
      int32_t place;
      if constexpr (kRows == 1) {
        total += a + b;
        at(out) = top, place = a != top;
      } else {
        const float c = at(input + row_step), d = at(input + row_step, step);
        const float most = __builtin_fmaxf(top, __builtin_fmaxf(c, d));
        total += (a + b) + (c + d);
        at(out) = most, place = top == most ? (a != most) : index_row_step + (c != most);
      }
      at<int64_t>(indices) = static_cast<uint32_t>(index + place);
      input += inner.input, index += inner.index, out += inner.out, indices += 2 * inner.out;
    } while (--left > 0);
  }
  return total == total;
}

bool find_maxima_quickly(const Windows& windows, const Place& first, char* out, char* indices) {
  if (is_empty(windows)) return false;
  if (windows.rows > 2 || windows.columns != 2 || windows.index_column_step != 1)
    return windows.inner.count >= kLanes && find_maxima_in_lanes(windows, first, out, indices);
  if (windows.rows == 1) return find_maxima_of_pairs<1, false>(windows, first, out, indices);
  return windows.column_step == sizeof(float)
             ? find_maxima_of_pairs<2, true>(windows, first, out, indices)
             : find_maxima_of_pairs<2, false>(windows, first, out, indices);
}

template <int32_t kCount>
[[gnu::noinline, gnu::flatten]] void find_averages(const Windows& windows, const Place& first,
                                                   char* out, float factor) {
  const int32_t step = windows.inner.input, out_step = windows.inner.out;
  each_group<kCount>(windows, first, [&](Place place) {
    float sums[kCount];
    unrolled<kCount>([&](int32_t lane) { sums[lane] = at(place.input, lane * step); });
    each_later_tap(windows, place.input, [&](const char* tap, int32_t) {
      unrolled<kCount>([&](int32_t lane) { sums[lane] += at(tap, lane * step); });
    });
    unrolled<kCount>(
        [&](int32_t lane) { at(out + place.out, lane * out_step) = sums[lane] * factor; });
  });
}

}  // namespace

void pool_maxima(const Images& images, int64_t* indices) {
  char *out = &at<char>(images.out.data), *places = &at<char>(indices);
  each_block(images, [&](const Windows& windows, const Place& first) {
    if (!find_maxima_quickly(windows, first, out, places)) find_maxima(windows, first, out, places);
  });
}

void pool_averages(const Images& images, bool counts_padding, int32_t divisor) {
  each_block(images, [&](const Windows& windows, const Place& first) {
    const int32_t taps =
        counts_padding ? windows.taps_with_padding : windows.rows * windows.columns;
    const float factor = 1.0f / (divisor ? divisor : taps);
    if (windows.inner.count >= kLanes)
      find_averages<kLanes>(windows, first, &at<char>(images.out.data), factor);
    else
      find_averages<1>(windows, first, &at<char>(images.out.data), factor);
  });
}

}  // namespace et_cm33::tensors
