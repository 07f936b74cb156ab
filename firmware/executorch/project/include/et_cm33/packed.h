// int8 layers whose weights the exporter has packed. docs/internals/kernels.md has the format.
#pragma once

#include <et_cm33/axis.h>

#include <cstddef>

namespace et_cm33::layers {

// The filters follow it. Tensors are channels-last.
struct Packed {
  int32_t batches, input_channels, output_channels;
  Axis rows, columns;
  int32_t input_zero_point, output_zero_point;
  int32_t lowest, highest;

  const uint32_t* filters() const { return reinterpret_cast<const uint32_t*>(this + 1); }
  int32_t image_bytes() const { return rows.input * columns.input * input_channels; }
  int32_t output_bytes() const { return batches * rows.output * columns.output * output_channels; }
};

struct PackedCall {
  const Packed& layer;
  size_t filter_words;
  const int8_t* input;
  int8_t* output;
  // Aligned to a word.
  void* scratch;
  size_t scratch_bytes;
};

// Each returns false, and does nothing, when the filters or the scratch do not fit the layer.
bool convolve_packed(const PackedCall& call);
bool convolve_depthwise_packed(const PackedCall& call);
bool connect_packed(const PackedCall& call);
bool convolve_three_taps_packed(const PackedCall& call);

}  // namespace et_cm33::layers
