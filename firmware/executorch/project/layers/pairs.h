// Two filters in one stream of halfwords, each 256 * a + b. SMLAD on a word as it is sums
// 256 * A + B, and on its SXTB16 sums B, so one unpacking serves both filters. The exporter has
// proved that A fits 24 bits. Where it had to negate the first filter, it adds 128 to the first
// sum.
#pragma once

#include <et_cm33/packed.h>

#include <cstring>

#include "arithmetic.h"

namespace et_cm33::layers {

inline int32_t pairs_of(const Packed& layer) { return (layer.output_channels + 1) / 2; }

[[gnu::always_inline]] inline uint32_t load_word(const int8_t* bytes) {
  uint32_t word;
  std::memcpy(&word, bytes, 4);
  return word;
}

// Bytes 0 and 2 of a word, as halfwords.
[[gnu::always_inline]] inline uint32_t even_bytes(uint32_t word) {
  asm("sxtb16 %0, %1" : "=r"(word) : "r"(word));
  return word;
}

[[gnu::always_inline]] inline uint32_t odd_bytes(uint32_t word) {
  asm("sxtb16 %0, %1, ror #8" : "=r"(word) : "r"(word));
  return word;
}

}  // namespace et_cm33::layers
