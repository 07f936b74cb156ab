#include "walk.h"

namespace et_cm33::tensors {
namespace {

template <typename Term>
[[gnu::always_inline]] inline float mean_of(const float* values, int32_t count, Term term) {
  float even = 0, odd = 0;
  for (const float* end = values + (count & ~3); values != end; values += 4) {
    const float terms[] = {term(values[0]), term(values[1]), term(values[2]), term(values[3])};
    even += terms[0], odd += terms[1], even += terms[2], odd += terms[3];
  }
  for (int32_t rest = count & 3; rest > 0; --rest) even += term(*values++);
  return (even + odd) / count;
}

}  // namespace

Moments normalize(const float* input, const float* weights, const float* biases, float* out,
                  int32_t count, float epsilon) {
  const float mean = mean_of(input, count, [](float value) { return value; });
  const float variance =
      mean_of(input, count, [mean](float value) { return (value - mean) * (value - mean); });
  const float factor = 1 / __builtin_sqrtf(variance + epsilon);
  int32_t left = count;
  for (; weights && biases && left >= 4;
       left -= 4, input += 4, weights += 4, biases += 4, out += 4) {
    float results[4];
    unrolled<4>([&](int32_t lane) {
      results[lane] = (input[lane] - mean) * factor * weights[lane] + biases[lane];
    });
    unrolled<4>([&](int32_t lane) { out[lane] = results[lane]; });
  }
  for (int32_t index = 0; index < left; ++index)
    out[index] = (input[index] - mean) * factor * (weights ? weights[index] : 1) +
                 (biases ? biases[index] : 0);
  return {mean, factor};
}

}  // namespace et_cm33::tensors
