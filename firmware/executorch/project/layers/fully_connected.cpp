#include "arithmetic.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

constexpr int32_t kFilters = 3;

// Four values of the input, against four weights of each filter.
// clang-format off
#define ET_CM33_FILTER(sum, address)             \
  "ldr %[word], " address "\n"                   \
  "sxtb16 %[half], %[word]\n"                    \
  "sxtb16 %[word], %[word], ror #8\n"            \
  "smlad " sum ", %[half], %[even], " sum "\n"   \
  "smlad " sum ", %[word], %[odd], " sum "\n"
#define ET_CM33_STEP                                       \
  "ldr %[odd], [%[input]], #4\n"                           \
  "sxtab16 %[even], %[offsets], %[odd]\n"                  \
  "sxtab16 %[odd], %[offsets], %[odd], ror #8\n"           \
  ET_CM33_FILTER("%[third]", "[%[weights], %[gap], lsl #1]") \
  ET_CM33_FILTER("%[second]", "[%[weights], %[gap]]")      \
  ET_CM33_FILTER("%[first]", "[%[weights]], #4")
// clang-format on

// Adds to each sum the product of the input with one filter. The filters lie `gap` apart.
[[gnu::always_inline]] inline void accumulate(int32_t (&sums)[kFilters], const int8_t* input,
                                              int32_t offset, const int8_t* weights, int32_t gap,
                                              int32_t depth) {
  int32_t even, odd, word, half, steps = depth / 4;
  asm(ET_CM33_REPEAT(ET_CM33_STEP)
      : [first] "+&r"(sums[0]), [second] "+&r"(sums[1]), [third] "+&r"(sums[2]),
        [input] "+&r"(input), [weights] "+&r"(weights), [steps] "+&r"(steps), [even] "=&r"(even),
        [odd] "=&r"(odd), [word] "=&r"(word), [half] "=&r"(half)
      : [offsets] "r"(twice(offset)), [gap] "r"(gap)
      : "cc", "memory");
  for (int32_t left = depth % 4; left > 0; --left, ++weights) {
    const int32_t value = *input++ + offset;
    for (int32_t filter = 0; filter < kFilters; ++filter)
      sums[filter] += value * weights[filter * gap];
  }
}

}  // namespace

void multiply_vector(const Layer& layer, const int8_t* input, int8_t* output, int32_t added,
                     int32_t scale_step) {
  const int32_t depth = layer.input_channels, channels = layer.output_channels;
  for (int32_t channel = 0; channel < channels;) {
    // The last filters go one at a time, each standing in for all three.
    const int32_t count = channels - channel >= kFilters ? kFilters : 1;
    int32_t sums[kFilters] = {added, added, added};
    accumulate(sums, input, layer.input_offset, layer.weights + channel * depth,
               count > 1 ? depth : 0, depth);
    for (int32_t filter = 0; filter < count; ++filter, ++channel) {
      const int32_t scale = channel * scale_step;
      output[channel] = rescale(sums[filter] + bias_of(layer, channel), layer.multipliers[scale],
                                layer.shifts[scale], layer.output_offset);
    }
  }
}

void connect_fully(const Layer& layer, int32_t weight_offset) {
  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    const int8_t* input = layer.input + batch * layer.input_channels;
    // An offset on the weights adds the same amount to every sum.
    int32_t added = 0;
    for (int32_t index = 0; weight_offset != 0 && index < layer.input_channels; ++index)
      added += (input[index] + layer.input_offset) * weight_offset;
    multiply_vector(layer, input, layer.output + batch * layer.output_channels, added, 0);
  }
  apply_activation(layer, layer.batches * layer.output_channels);
}

}  // namespace et_cm33::layers

#endif
