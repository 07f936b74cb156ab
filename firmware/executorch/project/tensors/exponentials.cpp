#include <cmath>
#include <cstring>

#include "walk.h"

namespace et_cm33::tensors {
namespace {

// For x of at most 0, or NaN. Within 3e-7 of the value, and 0 where that is below 2e-38.
[[gnu::always_inline]] inline float exponential(float x) {
  if (x < -87.0f) return 0;
  // Adding this leaves the nearest whole number in the lowest bits.
  constexpr float kRounder = 0x1.8p23f;
  const float rounded = x * 1.44269504f + kRounder, twos = rounded - kRounder;
  // The logarithm of 2 in two parts, of which the first multiplies exactly.
  const float r = x - twos * 0.693359375f + twos * 2.12194440e-4f, square = r * r;
  const float series =
      r + square * ((1.0f / 2 + r * (1.0f / 6)) +
                    square * ((1.0f / 24 + r * (1.0f / 120)) + square * (1.0f / 720)));
  uint32_t bits;
  float power;
  std::memcpy(&bits, &rounded, 4);
  bits = (bits + 127) << 23;
  std::memcpy(&power, &bits, 4);
  return (1 + series) * power;
}

[[gnu::noinline]] void softmax_of_line(const char* input, int32_t input_step, char* out,
                                       int32_t out_step, int32_t count) {
  float most = -INFINITY, sum = 0;
  for (int32_t index = 0; index < count; ++index)
    if (at(input, index * input_step) > most) most = at(input, index * input_step);
  for (int32_t index = 0; index < count; ++index)
    sum += at(out, index * out_step) = exponential(at(input, index * input_step) - most);
  const float factor = 1 / sum;
  for (int32_t index = 0; index < count; ++index) at(out, index * out_step) *= factor;
}

}  // namespace

void sigmoid(const float* input, float* out, int32_t count) {
  for (const float* end = input + count; input != end; ++input, ++out) {
    const float small = exponential(-std::fabs(*input));
    *out = (*input < 0 ? small : 1) / (1 + small);
  }
}

void tanh(const float* input, float* out, int32_t count) {
  for (const float* end = input + count; input != end; ++input, ++out) {
    const float x = *input, square = x * x;
    // Near 0, the difference below would lose its digits.
    if (square < 1.0f / 16) {
      *out =
          x *
          (1 + square * (-1.0f / 3 +
                         square * (2.0f / 15 + square * (-17.0f / 315 + square * (62.0f / 2835)))));
    } else {
      const float small = exponential(-2 * std::fabs(x));
      *out = std::copysign((1 - small) / (1 + small), x);
    }
  }
}

void softmax(const View& input, int32_t dim, const View& out) {
  View firsts = out;
  firsts.sizes[dim] = 1;
  Walk walk(firsts, input, input);
  if (walk.is_empty()) return;
  const Loop &inner = walk.inner(), &outer = walk.outer();
  do {
    for (int32_t line = 0; line < outer.size; ++line) {
      for (int32_t index = 0; index < inner.size; ++index) {
        const auto place = [&](int32_t view) {
          return walk.places[view] + line * outer.steps[view] + index * inner.steps[view];
        };
        softmax_of_line(place(1), input.steps[dim], place(0), out.steps[dim], out.sizes[dim]);
      }
    }
  } while (walk.next());
}

}  // namespace et_cm33::tensors
