#include "walk.h"

namespace et_cm33::tensors {
namespace {

// One row against `kWidth` neighbouring columns, `kDeep` products each to a branch.
template <int32_t kWidth, int32_t kDeep>
[[gnu::noinline, gnu::flatten]] void multiply_columns(const float* left, const float* right,
                                                      float* out, int32_t depth, int32_t columns) {
  float sums[kWidth];
  unrolled<kWidth>([&](int32_t lane) { sums[lane] = 0; });
  const auto step = [&] {
    const float value = *left++;
    unrolled<kWidth>([&](int32_t lane) { sums[lane] += value * right[lane]; });
    right += columns;
  };
  for (const float* end = left + depth / uint32_t{kDeep} * kDeep; left != end;) {
    unrolled<kDeep>([&](int32_t) { step(); });
  }
  for (int32_t rest = depth % uint32_t{kDeep}; rest > 0; --rest) step();
  unrolled<kWidth>([&](int32_t lane) { out[lane] = sums[lane]; });
}

}  // namespace

void multiply_matrices(const float* left, const float* right, float* out, int32_t rows,
                       int32_t depth, int32_t columns) {
  for (; rows > 0; --rows, left += depth, out += columns) {
    int32_t done = 0;
    for (; done + 8 <= columns; done += 8)
      multiply_columns<8, 1>(left, right + done, out + done, depth, columns);
    for (; done + 2 <= columns; done += 2)
      multiply_columns<2, 4>(left, right + done, out + done, depth, columns);
    if (done < columns) multiply_columns<1, 8>(left, right + done, out + done, depth, columns);
  }
}

}  // namespace et_cm33::tensors
