// Copies of any dtype and arithmetic in float32, on tensors in any dim order. Plain C++.
#pragma once

#include <et_cm33/axis.h>

namespace et_cm33::tensors {

// ExecuTorch's own limit.
constexpr int32_t kMaxRank = 16;

struct View {
  void* data;
  int32_t rank;
  int32_t sizes[kMaxRank];
  // In bytes. A step of 0 repeats an element.
  int32_t steps[kMaxRank];
};

// Views that are given together have the same sizes, unless a comment says otherwise.

void copy(const View& from, const View& to, int32_t element_bytes);
void flip_bits(const uint8_t* from, uint8_t* to, int32_t count, uint8_t bits);

// first + factor * second
void add(const View& first, const View& second, float factor, const View& out);
void multiply(const View& first, const View& second, const View& out);
void divide(const View& first, const View& second, const View& out);
// Adds each input to its output, whose step is 0 along the dimensions to sum.
void accumulate(const View& input, const View& out);

void clamp(const float* input, float* out, int32_t count, float lowest, float highest);
void sigmoid(const float* input, float* out, int32_t count);
void tanh(const float* input, float* out, int32_t count);
void softmax(const View& input, int32_t dim, const View& out);

struct Moments {
  float mean, inverse_deviation;
};

// `weights` and `biases` may be null.
Moments normalize(const float* input, const float* weights, const float* biases, float* out,
                  int32_t count, float epsilon);

// All three are contiguous: [rows][depth] by [depth][columns].
void multiply_matrices(const float* left, const float* right, float* out, int32_t rows,
                       int32_t depth, int32_t columns);

// Images are [batch][channel][row][column], in any order in memory.
struct Images {
  const View &input, &out;
  Axis rows, columns;
};

// Weights are [output channel][input channel of its group][row][column], or when transposed
// [input channel][output channel of its group][row][column]. `biases` may be null.
void convolve(const Images& images, const View& weights, const float* biases, int32_t groups,
              bool is_transposed);

// `indices` lies as the output does.
void pool_maxima(const Images& images, int64_t* indices);

// A divisor of 0 stands for the number of taps.
void pool_averages(const Images& images, bool counts_padding, int32_t divisor);

}  // namespace et_cm33::tensors
