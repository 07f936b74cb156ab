// The operators et_cm33::packed_*.
#pragma once

#include <et_cm33/packed.h>
#include <executorch/runtime/kernel/kernel_includes.h>

#if !__ARM_FEATURE_DSP
#error \
    "Packed weights need the DSP extension. Export the model for this board, or with packed-weights: false."
#endif

namespace et_cm33::own {

using executorch::aten::Tensor;

// The three numbers are the output's sizes, which the layer's header gives too.
template <bool (*kernel)(const layers::PackedCall&)>
bool run_packed(const Tensor& input, const Tensor& packed, const std::optional<Tensor>& scratch,
                int64_t, int64_t, int64_t, Tensor& out) {
  if (packed.nbytes() < sizeof(layers::Packed)) return false;
  const auto& layer = *packed.const_data_ptr<layers::Packed>();
  return input.numel() == layer.batches * layer.image_bytes() &&
         out.numel() == layer.output_bytes() &&
         kernel({layer, (packed.nbytes() - sizeof layer) / 4, input.const_data_ptr<int8_t>(),
                 out.mutable_data_ptr<int8_t>(), scratch ? scratch->mutable_data_ptr() : nullptr,
                 scratch ? scratch->nbytes() : 0});
}

}  // namespace et_cm33::own
