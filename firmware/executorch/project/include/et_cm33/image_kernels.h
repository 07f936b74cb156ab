// ATen's convolution and pools, in float32.
#pragma once

#include <et_cm33/views.h>

namespace et_cm33::own {

// A list gives one value for both axes, or one for each. Axis 0 is the rows.
inline int32_t on_axis(Integers values, size_t axis, int32_t otherwise) {
  return values.empty() ? otherwise : values[values.size() > axis ? axis : 0];
}

// Gives a tensor of rank 3 a dimension of size 1 at `missing`.
inline View image_of(const Tensor& tensor, int32_t missing) {
  View view = view_of(tensor);
  if (view.rank == 3) insert_dim(view, missing);
  return view;
}

inline int32_t reach_of(const Axis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

inline int32_t windows_in(const Axis& axis, bool rounds_up) {
  const int32_t room =
      axis.input + 2 * axis.padding - reach_of(axis) + (rounds_up ? axis.stride - 1 : 0);
  if (room < 0 || axis.stride < 1) return 0;
  const int32_t last = room / axis.stride;
  // A window must start before the padding at the end.
  return last + !(rounds_up && last * axis.stride >= axis.input + axis.padding);
}

inline bool convolve(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias,
                     Integers stride, Integers padding, Integers dilation, bool is_transposed,
                     Integers output_padding, int64_t group_count, Tensor& out) {
  const int32_t groups = group_count;
  const View from = image_of(input, 2), weights = image_of(weight, 2);
  if (!are_float(input, weight, out) || from.rank != 4 || weight.dim() != input.dim()) return false;
  const int32_t sides[] = {weights.sizes[0], weights.sizes[1] * groups};
  View to = from;
  to.sizes[1] = sides[is_transposed];
  if (groups < 1 || from.sizes[1] != sides[!is_transposed] ||
      (bias && (!are_float(*bias) || bias->numel() != to.sizes[1])))
    return false;
  const bool is_line = input.dim() == 3;
  Axis axes[2] = {{1, 1, 1, 1, 0, 1}};
  for (int32_t index = is_line; index < 2; ++index) {
    Axis& axis = axes[index];
    const size_t item = index - is_line;
    axis = {from.sizes[2 + index],     0,
            weights.sizes[2 + index],  on_axis(stride, item, 1),
            on_axis(padding, item, 0), on_axis(dilation, item, 1)};
    to.sizes[2 + index] = axis.output = is_transposed
                                            ? (axis.input - 1) * axis.stride - 2 * axis.padding +
                                                  reach_of(axis) + on_axis(output_padding, item, 0)
                                            : windows_in(axis, false);
  }
  if (is_line) remove_dim(to, 2);
  if (!fit(out, to)) return false;
  tensors::convolve({from, image_of(out, 2), axes[0], axes[1]}, weights, floats_of(bias), groups,
                    is_transposed);
  return true;
}

// Fills `axes`, and gives the output its sizes.
inline bool plan_pool(const Tensor& input, Integers kernel, Integers stride, Integers padding,
                      Integers dilation, bool rounds_up, Tensor& out, Axis (&axes)[2]) {
  View to = view_of(input);
  if (!are_float(input, out) || (to.rank != 3 && to.rank != 4)) return false;
  for (int32_t index = 0; index < 2; ++index) {
    int32_t& size = to.sizes[to.rank - 2 + index];
    const int32_t taps = on_axis(kernel, index, 1);
    axes[index] = {size,
                   0,
                   taps,
                   on_axis(stride, index, taps),
                   on_axis(padding, index, 0),
                   on_axis(dilation, index, 1)};
    size = axes[index].output = windows_in(axes[index], rounds_up);
  }
  return fit(out, to);
}

inline bool pool_maxima(const Tensor& input, Integers kernel, Integers stride, Integers padding,
                        Integers dilation, bool rounds_up, Tensor& out, Tensor& indices) {
  Axis axes[2];
  if (!plan_pool(input, kernel, stride, padding, dilation, rounds_up, out, axes) ||
      indices.scalar_type() != ScalarType::Long || !fit(indices, view_of(out)) ||
      !lie_alike(out, indices))
    return false;
  tensors::pool_maxima({image_of(input, 0), image_of(out, 0), axes[0], axes[1]},
                       indices.mutable_data_ptr<int64_t>());
  return true;
}

inline bool pool_averages(const Tensor& input, Integers kernel, Integers stride, Integers padding,
                          bool rounds_up, bool counts_padding, std::optional<int64_t> divisor,
                          Tensor& out) {
  Axis axes[2];
  if (!plan_pool(input, kernel, stride, padding, {}, rounds_up, out, axes)) return false;
  tensors::pool_averages({image_of(input, 0), image_of(out, 0), axes[0], axes[1]}, counts_padding,
                         divisor.value_or(0));
  return true;
}

}  // namespace et_cm33::own
