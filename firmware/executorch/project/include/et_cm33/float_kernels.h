// ATen's arithmetic, reductions and matrix products, in float32.
#pragma once

#include <et_cm33/views.h>

#include <algorithm>
#include <cmath>

namespace et_cm33::own {

// Calls `operation` with the views of both operands, broadcast, and that of the output.
template <typename Operation>
bool combine(const Tensor& first, const Tensor& second, Tensor& out, Operation operation) {
  View left = view_of(first), right = view_of(second);
  if (!are_float(first, second, out) || !broadcast(left, right) || !broadcast(right, left) ||
      !fit(out, left))
    return false;
  operation(left, right, view_of(out));
  return true;
}

inline bool add_times(const Tensor& first, const Tensor& second, float factor, Tensor& out) {
  return combine(first, second, out, [factor](const View& left, const View& right, const View& to) {
    tensors::add(left, right, factor, to);
  });
}

inline bool add(const Tensor& first, const Tensor& second, const Scalar& alpha, Tensor& out) {
  return add_times(first, second, float_of(alpha), out);
}

inline bool subtract(const Tensor& first, const Tensor& second, const Scalar& alpha, Tensor& out) {
  return add_times(first, second, -float_of(alpha), out);
}

inline bool multiply(const Tensor& first, const Tensor& second, Tensor& out) {
  return combine(first, second, out, [](const auto&... views) { tensors::multiply(views...); });
}

inline bool divide(const Tensor& first, const Tensor& second, Tensor& out) {
  return combine(first, second, out, [](const auto&... views) { tensors::divide(views...); });
}

inline bool multiply_by_number(const Tensor& input, const Scalar& number, Tensor& out) {
  const View from = view_of(input);
  const float factor = float_of(number);
  if (!are_float(input, out) || !fit(out, from)) return false;
  tensors::multiply(from, filled(from, &factor), view_of(out));
  return true;
}

// Whether a function of one element can go through both from end to end.
inline bool maps(const Tensor& input, Tensor& out) {
  return are_float(input, out) && fit(out, view_of(input)) && lie_alike(input, out);
}

inline bool sigmoid(const Tensor& input, Tensor& out) {
  if (!maps(input, out)) return false;
  tensors::sigmoid(input.const_data_ptr<float>(), out.mutable_data_ptr<float>(), out.numel());
  return true;
}

inline bool tanh(const Tensor& input, Tensor& out) {
  if (!maps(input, out)) return false;
  tensors::tanh(input.const_data_ptr<float>(), out.mutable_data_ptr<float>(), out.numel());
  return true;
}

inline bool clamp_between(const Tensor& input, float lowest, float highest, Tensor& out) {
  if (!maps(input, out)) return false;
  tensors::clamp(input.const_data_ptr<float>(), out.mutable_data_ptr<float>(), out.numel(), lowest,
                 highest);
  return true;
}

inline bool hardtanh(const Tensor& input, const Scalar& lowest, const Scalar& highest,
                     Tensor& out) {
  return clamp_between(input, float_of(lowest), float_of(highest), out);
}

inline bool clamp(const Tensor& input, const std::optional<Scalar>& lowest,
                  const std::optional<Scalar>& highest, Tensor& out) {
  return clamp_between(input, lowest ? float_of(*lowest) : -INFINITY,
                       highest ? float_of(*highest) : INFINITY, out);
}

// Only squares, as of a spectrum's parts. ExecuTorch's kernel takes other powers.
inline bool power(const Tensor& input, const Scalar& exponent, Tensor& out) {
  return float_of(exponent) == 2 && multiply(input, input, out);
}

// PyTorch lets a tensor without dimensions be reduced along dimension 0.
inline View with_a_dim(const Tensor& tensor) {
  View view = view_of(tensor);
  if (view.rank == 0) insert_dim(view, 0);
  return view;
}

inline bool sum(const Tensor& input, std::optional<Integers> dims, bool keeps_dims,
                std::optional<ScalarType>, Tensor& out) {
  if (!are_float(input, out)) return false;
  const View from = with_a_dim(input);
  uint32_t summed = dims && !dims->empty() ? 0 : ~0u;
  for (int32_t dim : dims.value_or(Integers{})) {
    if (!find_dim(dim, from.rank)) return false;
    summed |= 1u << dim;
  }
  keeps_dims &= input.dim() > 0;
  View to = from;
  for (int32_t dim = from.rank; dim-- > 0;) {
    if (summed >> dim & 1) keeps_dims ? narrow(to, dim, 0, 1) : remove_dim(to, dim);
  }
  if (!fit(out, to)) return false;
  to = view_of(out);
  for (int32_t dim = 0; dim < from.rank; ++dim)
    if (summed >> dim & 1 && !keeps_dims) insert_dim(to, dim);
  broadcast(to, from);
  std::fill_n(out.mutable_data_ptr<float>(), out.numel(), 0.0f);
  tensors::accumulate(from, to);
  return true;
}

inline bool mean(const Tensor& input, std::optional<Integers> dims, bool keeps_dims,
                 std::optional<ScalarType> dtype, Tensor& out) {
  if (!sum(input, dims, keeps_dims, dtype, out)) return false;
  const int32_t count = out.numel();
  const float factor = 1.0f / (count > 0 ? input.numel() / count : 1);
  for (float *value = out.mutable_data_ptr<float>(), *end = value + count; value != end; ++value)
    *value *= factor;
  return true;
}

inline bool softmax(const Tensor& input, int64_t along, bool, Tensor& out) {
  const View from = with_a_dim(input);
  int32_t dim = along;
  if (!are_float(input, out) || !find_dim(dim, from.rank) || !fit(out, view_of(input)))
    return false;
  tensors::softmax(from, dim, with_a_dim(out));
  return true;
}

inline bool layer_norm(const Tensor& input, Integers shape, const std::optional<Tensor>& weights,
                       const std::optional<Tensor>& biases, double epsilon, Tensor& out,
                       Tensor& means, Tensor& inverse_deviations) {
  View rows = view_of(input);
  if (!maps(input, out) || !is_contiguous(input) || shape.size() > static_cast<size_t>(rows.rank))
    return false;
  int32_t count = 1;
  for (int32_t dim = rows.rank - shape.size(); dim < rows.rank; ++dim)
    count *= rows.sizes[dim], rows.sizes[dim] = 1;
  const auto suits = [&](const std::optional<Tensor>& values) {
    return !values || (are_float(*values) && values->numel() == count && is_contiguous(*values));
  };
  if (!suits(weights) || !suits(biases) || !are_float(means, inverse_deviations) ||
      !fit(means, rows) || !fit(inverse_deviations, rows))
    return false;
  const float small = epsilon;
  for (int32_t row = 0, end = means.numel(); row < end; ++row) {
    const auto [mean, inverse_deviation] = tensors::normalize(
        input.const_data_ptr<float>() + row * count, floats_of(weights), floats_of(biases),
        out.mutable_data_ptr<float>() + row * count, count, small);
    means.mutable_data_ptr<float>()[row] = mean;
    inverse_deviations.mutable_data_ptr<float>()[row] = inverse_deviation;
  }
  return true;
}

// Two matrices, or two batches of them.
inline bool multiply_matrices(const Tensor& left, const Tensor& right, Tensor& out) {
  View product = view_of(left);
  const int32_t last = product.rank - 1;
  if (!are_float(left, right, out) || (last != 1 && last != 2) || right.dim() != left.dim())
    return false;
  const int32_t rows = product.sizes[last - 1], depth = product.sizes[last],
                columns = right.size(last);
  const int32_t batches = last == 2 ? product.sizes[0] : 1;
  product.sizes[last] = columns;
  if (right.numel() != batches * depth * columns || !fit(out, product) || !is_contiguous(left) ||
      !is_contiguous(right) || !is_contiguous(out))
    return false;
  for (int32_t batch = 0; batch < batches; ++batch)
    tensors::multiply_matrices(left.const_data_ptr<float>() + batch * rows * depth,
                               right.const_data_ptr<float>() + batch * depth * columns,
                               out.mutable_data_ptr<float>() + batch * rows * columns, rows, depth,
                               columns);
  return true;
}

inline bool add_product(const Tensor& addend, const Tensor& left, const Tensor& right,
                        const Scalar& beta, const Scalar& alpha, Tensor& out) {
  if (!are_float(addend) || !multiply_matrices(left, right, out)) return false;
  const View to = view_of(out);
  View added = view_of(addend);
  const float addend_factor = float_of(beta), product_factor = float_of(alpha);
  if (!broadcast(added, to) || !fit(out, added)) return false;
  if (product_factor != 1) {
    for (float *value = out.mutable_data_ptr<float>(), *end = value + out.numel(); value != end;
         ++value)
      *value *= product_factor;
  }
  // With a factor of 0, even NaN is left out.
  if (addend_factor != 0) tensors::add(to, added, addend_factor, to);
  return true;
}

}  // namespace et_cm33::own
