// Comes before ExecuTorch's int8 kernels. They still check and unpack their arguments, and then
// reach layers.h where they would call CMSIS-NN.
#pragma once

#if __ARM_FEATURE_DSP

#include <et_cm33/layers.h>

#include <type_traits>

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

// Stands for both kinds of convolution, whose signatures differ only in Parameters.
template <typename Parameters>
[[gnu::always_inline]] inline arm_cmsis_nn_status convolve_as_cmsis(
    const cmsis_nn_context* context, const Parameters* parameters,
    const cmsis_nn_per_channel_quant_params* scales, const cmsis_nn_dims* input_dims,
    const int8_t* input, const cmsis_nn_dims* filter_dims, const int8_t* weights,
    const cmsis_nn_dims*, const int32_t* bias, const cmsis_nn_dims* output_dims, int8_t* output) {
  Layer layer = describe(*parameters, *input_dims, input, weights, bias, *output_dims, output);
  layer.filter_depth = filter_dims->c;
  layer.kernel = {filter_dims->h, filter_dims->w};
  layer.stride = {parameters->stride.h, parameters->stride.w};
  layer.padding = {parameters->padding.h, parameters->padding.w};
  layer.dilation = {parameters->dilation.h, parameters->dilation.w};
  layer.multipliers = scales->multiplier;
  layer.shifts = scales->shift;
  if constexpr (std::is_same_v<Parameters, cmsis_nn_dw_conv_params>)
    convolve_depthwise(layer);
  else if (!convolve(layer, context->buf, context->size))
    return ARM_CMSIS_NN_ARG_ERROR;
  return ARM_CMSIS_NN_SUCCESS;
}

[[gnu::always_inline]] inline arm_cmsis_nn_status connect_as_cmsis(
    const cmsis_nn_context*, const cmsis_nn_fc_params* parameters,
    const cmsis_nn_per_tensor_quant_params* scale, const cmsis_nn_dims* input_dims,
    const int8_t* input, const cmsis_nn_dims* filter_dims, const int8_t* weights,
    const cmsis_nn_dims*, const int32_t* bias, const cmsis_nn_dims* output_dims, int8_t* output) {
  Layer layer = describe(*parameters, *input_dims, input, weights, bias, *output_dims, output);
  layer.input_channels = filter_dims->n;
  layer.multipliers = &scale->multiplier;
  layer.shifts = &scale->shift;
  connect_fully(layer, parameters->filter_offset);
  return ARM_CMSIS_NN_SUCCESS;
}

}  // namespace et_cm33::layers

#define arm_convolve_wrapper_s8 ::et_cm33::layers::convolve_as_cmsis
#define arm_depthwise_conv_wrapper_s8 ::et_cm33::layers::convolve_as_cmsis
#define arm_fully_connected_s8 ::et_cm33::layers::connect_as_cmsis

#endif
