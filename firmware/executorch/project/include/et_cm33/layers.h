// Layers in int8, for a core with the DSP extension. Each gives the same
// bytes as CMSIS-NN's function for that layer.
#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33::layers {

struct Plane {
  int32_t height, width;
};

// Tensors are channels-last.
struct Layer {
  const int8_t* input;
  const int8_t* weights;
  // May be null.
  const int32_t* bias;
  int8_t* output;
  int32_t batches;
  Plane input_size, output_size;
  int32_t input_channels, output_channels;
  // How many input channels one filter sees.
  int32_t filter_depth;
  Plane kernel, stride, padding, dilation;
  int32_t input_offset, output_offset;
  int32_t lowest, highest;
  // One of each for every output channel, or for a linear layer one in all.
  const int32_t* multipliers;
  const int32_t* shifts;
};

// Weights are [output channel][row][column][depth]. False when two windows, at 16 bits a value, are
// needed and do not fit in `scratch`.
bool convolve(const Layer& layer, void* scratch, size_t scratch_bytes);

// Weights are [row][column][output channel].
void convolve_depthwise(const Layer& layer);

// Weights are [output channel][input channel]. It reads no size but the batches and the channels.
void connect_fully(const Layer& layer, int32_t weight_offset);

// It reads no weights, scales or offsets, and padding does not count. False when a window lies
// wholly on the padding.
bool pool_averages(const Layer& layer);

struct Scaled {
  int32_t offset, multiplier, shift;
};

// Each operand is offset, shifted left and scaled. Their sum is scaled and then offset.
struct Addition {
  Scaled first, second, sum;
  int32_t left_shift, lowest, highest;
};

void add(const int8_t* first, const int8_t* second, int8_t* output, int32_t count,
         Addition addition);

}  // namespace et_cm33::layers
