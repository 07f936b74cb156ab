// From ExecuTorch's tensors to the views of tensors.h.
#pragma once

#include <et_cm33/tensors.h>
#include <executorch/runtime/kernel/kernel_includes.h>

#include <optional>

namespace et_cm33::own {

using executorch::aten::Scalar;
using executorch::aten::ScalarType;
using executorch::aten::Tensor;
using tensors::View;
using Integers = executorch::aten::ArrayRef<int64_t>;

inline View view_of(const Tensor& tensor) {
  View view;
  view.data = tensor.mutable_data_ptr(), view.rank = tensor.dim();
  const int32_t bytes = tensor.element_size();
  for (int32_t dim = 0; dim < view.rank; ++dim)
    view.sizes[dim] = tensor.sizes()[dim], view.steps[dim] = tensor.strides()[dim] * bytes;
  return view;
}

// Gives a dynamic tensor the view's sizes, and checks those of a static one.
inline bool fit(Tensor& tensor, const View& like) {
  const executorch::aten::ArrayRef<int32_t> sizes(like.sizes, like.rank);
  return tensor.sizes().equals(sizes) ||
         executorch::runtime::resize_tensor(tensor, sizes) == executorch::runtime::Error::Ok;
}

// Counts a negative dimension from the end. False when there is no such dimension.
inline bool find_dim(int32_t& dim, int32_t rank) {
  if (dim < 0) dim += rank;
  return dim >= 0 && dim < rank;
}

inline void insert_dim(View& view, int32_t dim) {
  for (int32_t later = view.rank++; later > dim; --later)
    view.sizes[later] = view.sizes[later - 1], view.steps[later] = view.steps[later - 1];
  view.sizes[dim] = 1, view.steps[dim] = 0;
}

inline void remove_dim(View& view, int32_t dim) {
  for (--view.rank; dim < view.rank; ++dim)
    view.sizes[dim] = view.sizes[dim + 1], view.steps[dim] = view.steps[dim + 1];
}

inline void narrow(View& view, int32_t dim, int32_t first, int32_t count) {
  view.data = static_cast<char*>(view.data) + first * view.steps[dim];
  view.sizes[dim] = count;
}

// Repeats `view` wherever its size is 1 and that of `other` is not.
inline bool broadcast(View& view, const View& other) {
  while (view.rank < other.rank) insert_dim(view, 0);
  for (int32_t dim = 0, own = view.rank - other.rank; dim < other.rank; ++dim, ++own) {
    if (view.sizes[own] == 1) view.sizes[own] = other.sizes[dim], view.steps[own] = 0;
    if (view.sizes[own] != other.sizes[dim] && other.sizes[dim] != 1) return false;
  }
  return true;
}

// One value, repeated in the shape of `like`.
inline View filled(const View& like, const void* value) {
  View view = like;
  view.data = const_cast<void*>(value);
  for (int32_t dim = 0; dim < view.rank; ++dim) view.steps[dim] = 0;
  return view;
}

// Sizes of 1 aside.
inline bool lie_alike(const Tensor& one, const Tensor& other) {
  for (int32_t dim = 0; dim < one.dim(); ++dim)
    if (one.sizes()[dim] > 1 && one.strides()[dim] != other.strides()[dim]) return false;
  return true;
}

inline bool is_contiguous(const Tensor& tensor) {
  for (int32_t dim = tensor.dim(), step = 1; dim-- > 0; step *= tensor.sizes()[dim])
    if (tensor.sizes()[dim] > 1 && step > 0 && tensor.strides()[dim] != step) return false;
  return true;
}

template <typename... Tensors>
bool are_float(const Tensors&... tensors) {
  return ((tensors.scalar_type() == ScalarType::Float) && ...);
}

inline const float* floats_of(const std::optional<Tensor>& tensor) {
  return tensor ? tensor->const_data_ptr<float>() : nullptr;
}

// Without the C library's conversions for 64 bits where the number needs none.
inline float float_of(const Scalar& scalar) {
  if (scalar.isFloatingPoint()) return scalar.to<double>();
  if (scalar.isBoolean()) return scalar.to<bool>();
  const int64_t value = scalar.to<int64_t>();
  const auto low = static_cast<int32_t>(value);
  return static_cast<int32_t>((value >> 32) + (low < 0)) * 0x1p32f + low;
}

}  // namespace et_cm33::own
