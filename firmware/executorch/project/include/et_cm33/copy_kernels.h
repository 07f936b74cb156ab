// ATen's operators that only move elements, for any dtype and dim order.
#pragma once

#include <et_cm33/views.h>

#include <algorithm>

namespace et_cm33::own {

inline bool copy_into(const View& from, const Tensor& input, Tensor& out) {
  if (input.scalar_type() != out.scalar_type() || !fit(out, from)) return false;
  tensors::copy(from, view_of(out), out.element_size());
  return true;
}

inline bool reorder(const Tensor& input, bool, std::optional<Integers>, Tensor& out) {
  return copy_into(view_of(input), input, out);
}

inline bool permute(const Tensor& input, Integers dims, Tensor& out) {
  const View given = view_of(input);
  View from = given;
  if (dims.size() != static_cast<size_t>(given.rank)) return false;
  for (int32_t place = 0; place < given.rank; ++place) {
    int32_t dim = dims[place];
    if (!find_dim(dim, given.rank)) return false;
    from.sizes[place] = given.sizes[dim], from.steps[place] = given.steps[dim];
  }
  return copy_into(from, input, out);
}

inline bool slice(const Tensor& input, int64_t along, std::optional<int64_t> start,
                  std::optional<int64_t> end, int64_t step, Tensor& out) {
  View from = view_of(input);
  int32_t dim = along;
  if (!find_dim(dim, from.rank) || step <= 0) return false;
  const int32_t size = from.sizes[dim];
  const auto place = [size](int64_t index) -> int32_t {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int32_t first = place(start.value_or(0)), length = place(end.value_or(size)) - first;
  const int32_t stride = std::min<int64_t>(step, size + 1);
  narrow(from, dim, first, length > 0 ? (length - 1) / stride + 1 : 0);
  from.steps[dim] *= stride;
  return copy_into(from, input, out);
}

inline bool select(const Tensor& input, int64_t along, int64_t index, Tensor& out) {
  View from = view_of(input);
  int32_t dim = along, place = index;
  if (!find_dim(dim, from.rank) || !find_dim(place, from.sizes[dim])) return false;
  narrow(from, dim, place, 1);
  remove_dim(from, dim);
  return copy_into(from, input, out);
}

inline bool expand(const Tensor& input, Integers sizes, bool, Tensor& out) {
  if (sizes.size() > tensors::kMaxRank) return false;
  View from = view_of(input), wanted{nullptr, static_cast<int32_t>(sizes.size())};
  for (int32_t dim = 0; dim < wanted.rank; ++dim)
    wanted.sizes[dim] = sizes[dim] < 0 ? 1 : sizes[dim];
  return broadcast(from, wanted) && copy_into(from, input, out);
}

inline bool concatenate(executorch::aten::ArrayRef<Tensor> parts, int64_t along, Tensor& out) {
  // PyTorch ignores an empty vector among tensors of any shape.
  const auto counts = [&](const Tensor& part) { return part.dim() == out.dim(); };
  int32_t dim = along, length = 0;
  View to = view_of(out);
  if (!find_dim(dim, to.rank)) return out.numel() == 0;
  for (const Tensor& part : parts) {
    if (!counts(part)) continue;
    to = view_of(part);
    length += to.sizes[dim];
  }
  to.sizes[dim] = length;
  if (!fit(out, to)) return false;
  to = view_of(out);
  narrow(to, dim, 0, 0);
  for (const Tensor& part : parts) {
    if (!counts(part)) continue;
    const View from = view_of(part);
    narrow(to, dim, to.sizes[dim], from.sizes[dim]);
    if (part.scalar_type() != out.scalar_type() ||
        !std::equal(to.sizes, to.sizes + to.rank, from.sizes))
      return false;
    tensors::copy(from, to, out.element_size());
  }
  return true;
}

// For float32, int8 and uint8.
inline bool pad(const Tensor& input, Integers amounts, const Scalar& value, Tensor& out) {
  const ScalarType type = out.scalar_type();
  View from = view_of(input), to = from;
  const int32_t padded = amounts.size() / 2;
  if (padded > from.rank || input.scalar_type() != type ||
      (type != ScalarType::Float && type != ScalarType::Char && type != ScalarType::Byte))
    return false;
  for (int32_t pair = 0; pair < padded; ++pair)
    to.sizes[to.rank - 1 - pair] += amounts[2 * pair] + amounts[2 * pair + 1];
  if (!fit(out, to)) return false;
  const float real = float_of(value);
  if (type == ScalarType::Float)
    std::fill_n(out.mutable_data_ptr<float>(), out.numel(), real);
  else
    std::fill_n(out.mutable_data_ptr<uint8_t>(), out.numel(),
                static_cast<uint8_t>(static_cast<int32_t>(real)));
  to = view_of(out);
  for (int32_t pair = 0; pair < padded; ++pair) {
    // A negative amount cuts.
    const int32_t dim = to.rank - 1 - pair, before = amounts[2 * pair],
                  after = amounts[2 * pair + 1];
    const int32_t cut = std::max<int32_t>(-before, 0);
    const int32_t count = std::max<int32_t>(from.sizes[dim] - cut + std::min<int32_t>(after, 0), 0);
    narrow(from, dim, cut, count);
    narrow(to, dim, before + cut, count);
  }
  tensors::copy(from, to, out.element_size());
  return true;
}

// For int8 and uint8, in any mix: it is how a camera's bytes become int8.
inline bool flip_bits(const Tensor& input, const Scalar& bits, Tensor& out) {
  const auto is_byte = [](const Tensor& tensor) {
    return tensor.scalar_type() == ScalarType::Char || tensor.scalar_type() == ScalarType::Byte;
  };
  if (!is_byte(input) || !is_byte(out) || !fit(out, view_of(input)) || !lie_alike(input, out))
    return false;
  tensors::flip_bits(input.const_data_ptr<uint8_t>(), out.mutable_data_ptr<uint8_t>(), out.numel(),
                     bits.isBoolean() ? bits.to<bool>() : bits.to<int64_t>());
  return true;
}

}  // namespace et_cm33::own
