// Comes before ExecuTorch's int8 kernels. They still check and unpack their arguments, and then
// reach layers.h where they would call CMSIS-NN.
#pragma once

#if __ARM_FEATURE_DSP

#include <et_cm33/layers.h>
#include <et_cm33/tensors.h>

extern "C" {
#include <arm_nnfunctions.h>
}

namespace et_cm33::layers {

// Parameters is any of CMSIS-NN's structures with these fields.
template <typename Parameters>
[[gnu::always_inline]] inline Layer describe(const Parameters& parameters,
                                             const cmsis_nn_dims& input_dims, const int8_t* input,
                                             const int8_t* weights, const int32_t* bias,
                                             const cmsis_nn_dims& output_dims, int8_t* output) {
  Layer layer{input, weights, bias, output, input_dims.n};
  layer.input_size = {input_dims.h, input_dims.w};
  layer.output_size = {output_dims.h, output_dims.w};
  layer.input_channels = input_dims.c;
  layer.output_channels = output_dims.c;
  layer.input_offset = parameters.input_offset;
  layer.output_offset = parameters.output_offset;
  layer.lowest = parameters.activation.min;
  layer.highest = parameters.activation.max;
  return layer;
}

template <typename Parameters>
[[gnu::always_inline]] inline Layer describe_convolution(
    const Parameters* parameters, const cmsis_nn_per_channel_quant_params* scales,
    const cmsis_nn_dims* input_dims, const int8_t* input, const cmsis_nn_dims* filter_dims,
    const int8_t* weights, const cmsis_nn_dims*, const int32_t* bias,
    const cmsis_nn_dims* output_dims, int8_t* output) {
  Layer layer = describe(*parameters, *input_dims, input, weights, bias, *output_dims, output);
  layer.filter_depth = filter_dims->c;
  layer.kernel = {filter_dims->h, filter_dims->w};
  layer.stride = {parameters->stride.h, parameters->stride.w};
  layer.padding = {parameters->padding.h, parameters->padding.w};
  layer.dilation = {parameters->dilation.h, parameters->dilation.w};
  layer.multipliers = scales->multiplier;
  layer.shifts = scales->shift;
  return layer;
}

// A later CMSIS-NN with more parameters than these, such as a format for weights, keeps the call.
template <typename Parameters>
constexpr bool has_words(size_t count) {
  return sizeof(Parameters) == count * sizeof(int32_t);
}

template <typename... Arguments>
[[gnu::always_inline]] inline arm_cmsis_nn_status convolve_as_cmsis(const cmsis_nn_context* context,
                                                                    Arguments... arguments) {
  if constexpr (!has_words<cmsis_nn_conv_params>(10))
    return arm_convolve_wrapper_s8(context, arguments...);
  else
    return convolve(describe_convolution(arguments...), context->buf, context->size)
               ? ARM_CMSIS_NN_SUCCESS
               : ARM_CMSIS_NN_ARG_ERROR;
}

template <typename... Arguments>
[[gnu::always_inline]] inline arm_cmsis_nn_status convolve_depthwise_as_cmsis(
    const cmsis_nn_context* context, Arguments... arguments) {
  if constexpr (!has_words<cmsis_nn_dw_conv_params>(11))
    return arm_depthwise_conv_wrapper_s8(context, arguments...);
  else
    return convolve_depthwise(describe_convolution(arguments...)), ARM_CMSIS_NN_SUCCESS;
}

[[gnu::always_inline]] inline arm_cmsis_nn_status connect_as_cmsis(
    const cmsis_nn_context* context, const cmsis_nn_fc_params* parameters,
    const cmsis_nn_per_tensor_quant_params* scale, const cmsis_nn_dims* input_dims,
    const int8_t* input, const cmsis_nn_dims* filter_dims, const int8_t* weights,
    const cmsis_nn_dims* bias_dims, const int32_t* bias, const cmsis_nn_dims* output_dims,
    int8_t* output) {
  if (!has_words<cmsis_nn_fc_params>(5))
    return arm_fully_connected_s8(context, parameters, scale, input_dims, input, filter_dims,
                                  weights, bias_dims, bias, output_dims, output);
  Layer layer = describe(*parameters, *input_dims, input, weights, bias, *output_dims, output);
  layer.input_channels = filter_dims->n;
  layer.multipliers = &scale->multiplier;
  layer.shifts = &scale->shift;
  connect_fully(layer, parameters->filter_offset);
  return ARM_CMSIS_NN_SUCCESS;
}

[[gnu::always_inline]] inline arm_cmsis_nn_status pool_averages_as_cmsis(
    const cmsis_nn_context*, const cmsis_nn_pool_params* parameters,
    const cmsis_nn_dims* input_dims, const int8_t* input, const cmsis_nn_dims* filter_dims,
    const cmsis_nn_dims* output_dims, int8_t* output) {
  Layer layer{input, nullptr, nullptr, output, input_dims->n};
  layer.input_size = {input_dims->h, input_dims->w};
  layer.output_size = {output_dims->h, output_dims->w};
  layer.input_channels = input_dims->c;
  layer.kernel = {filter_dims->h, filter_dims->w};
  layer.stride = {parameters->stride.h, parameters->stride.w};
  layer.padding = {parameters->padding.h, parameters->padding.w};
  layer.dilation = {1, 1};
  layer.lowest = parameters->activation.min;
  layer.highest = parameters->activation.max;
  return pool_averages(layer) ? ARM_CMSIS_NN_SUCCESS : ARM_CMSIS_NN_ARG_ERROR;
}

[[gnu::always_inline]] inline arm_cmsis_nn_status add_as_cmsis(
    const int8_t* first, const int8_t* second, int32_t first_offset, int32_t first_multiplier,
    int32_t first_shift, int32_t second_offset, int32_t second_multiplier, int32_t second_shift,
    int32_t left_shift, int8_t* output, int32_t offset, int32_t multiplier, int32_t shift,
    int32_t lowest, int32_t highest, int32_t count) {
  add(first, second, output, count,
      {{first_offset, first_multiplier, first_shift},
       {second_offset, second_multiplier, second_shift},
       {offset, multiplier, shift},
       left_shift,
       lowest,
       highest});
  return ARM_CMSIS_NN_SUCCESS;
}

// Parameters is cmsis_nn_transpose_params.
template <typename Parameters>
arm_cmsis_nn_status transpose_as_cmsis(const int8_t* input, int8_t* output,
                                       const cmsis_nn_dims* dims, const cmsis_nn_dims*,
                                       const Parameters* parameters) {
  const int32_t sizes[] = {dims->n, dims->h, dims->w, dims->c};
  const int32_t steps[] = {dims->h * dims->w * dims->c, dims->w * dims->c, dims->c, 1};
  tensors::View from{const_cast<int8_t*>(input), parameters->num_dims}, to{output, from.rank};
  for (int32_t dim = from.rank, step = 1; dim-- > 0; step *= to.sizes[dim]) {
    from.sizes[dim] = to.sizes[dim] = sizes[parameters->permutations[dim]];
    from.steps[dim] = steps[parameters->permutations[dim]];
    to.steps[dim] = step;
  }
  tensors::copy(from, to, 1);
  return ARM_CMSIS_NN_SUCCESS;
}

}  // namespace et_cm33::layers

#define arm_convolve_wrapper_s8 ::et_cm33::layers::convolve_as_cmsis
#define arm_depthwise_conv_wrapper_s8 ::et_cm33::layers::convolve_depthwise_as_cmsis
#define arm_fully_connected_s8 ::et_cm33::layers::connect_as_cmsis
#define arm_avgpool_s8 ::et_cm33::layers::pool_averages_as_cmsis
#define arm_elementwise_add_s8 ::et_cm33::layers::add_as_cmsis
#define arm_transpose_s8 ::et_cm33::layers::transpose_as_cmsis

#endif
