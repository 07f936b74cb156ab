// Four pairs of filters at a time, whose words take turns in the stream. No load comes directly
// before its use.
#include "pairs.h"

#if __ARM_FEATURE_DSP

namespace et_cm33::layers {
namespace {

constexpr int32_t kPairs = 4;
constexpr int32_t kUnrolled = 4;

// The input is read in words. The first holds the few values that whole words leave over, and the
// second begins right after those.
struct Vector {
  const int8_t *first, *second, *end;
  // How many words follow the first before the whole rounds of the loop.
  int32_t odd_words;
};

struct Scale {
  uint32_t doubled_multiplier;
  int32_t right_shift;
};

// Returns the end of the weights. r0 weights, r1 input, r2 its word, r3 two of its values, ip and
// lr words of weights, r4 to r11 the sums.
[[gnu::naked, gnu::noipa]] const uint32_t* multiply_four_pairs(const uint32_t*, const Vector&,
                                                               int32_t*) {
  asm(R"(
  .macro two_pairs a, b, c, d, rotation=
    ldrd ip, lr, [r0], #8
    .ifnb \rotation
    sxtb16 r3, r2, ror #\rotation
    .endif
    smlad \a, ip, r3, \a
    smlad \c, lr, r3, \c
    sxtb16 ip, ip
    sxtb16 lr, lr
    smlad \b, ip, r3, \b
    smlad \d, lr, r3, \d
  .endm
  .macro input_word
    ldr r2, [r1], #4
    two_pairs r4, r5, r6, r7, 0
    two_pairs r8, r9, r10, r11
    two_pairs r4, r5, r6, r7, 8
    two_pairs r8, r9, r10, r11
  .endm
    push {r2, r4-r11, lr}
    ldm r1, {r1-r4}
    push {r2-r4}
    ldm r0!, {r4-r11}
    input_word
    ldr r2, [sp, #8]
    ldr r1, [sp, #0]
    tbh [pc, r2, lsl #1]
  1:
    .irp left, 0, 1, 2, 3
    .hword (3f - 1b - \left * (3f - 2f) / 4) / 2
    .endr
  2:
    .rept 4
    input_word
    .endr
  3:
    ldr r2, [sp, #4]
    cmp r1, r2
    bne 2b
    ldr r2, [sp, #12]
    add sp, #16
    stm r2, {r4-r11}
    pop {r4-r11, pc}
  .purgem two_pairs
  .purgem input_word
  )");
}

const uint32_t* multiply_one_pair(const uint32_t* weights, const Vector& vector, int32_t* sums) {
  int32_t both = *weights++, second = *weights++;
  const auto add = [&](uint32_t values, uint32_t word) {
    asm("smlad %0, %1, %2, %0" : "+r"(both) : "r"(values), "r"(word));
    asm("smlad %0, %1, %2, %0" : "+r"(second) : "r"(values), "r"(even_bytes(word)));
  };
  const int8_t* next = vector.second;
  for (uint32_t word = load_word(vector.first);; word = load_word(next), next += 4) {
    add(even_bytes(word), weights[0]);
    add(odd_bytes(word), weights[1]);
    weights += 2;
    if (next == vector.end) break;
  }
  sums[0] = both, sums[1] = second;
  return weights;
}

}  // namespace

bool connect_packed(const PackedCall& call) {
  const Packed& layer = call.layer;
  const int32_t depth = layer.image_bytes(), words = (depth + 3) / 4;
  const int32_t zero_point = layer.output_zero_point, channels = layer.output_channels;
  // After the pairs comes one scale for all filters, or one for each.
  const size_t pair_words = pairs_of(layer) * (2 + 2 * words);
  const int32_t scale_step = call.filter_words != pair_words + 2;
  if (depth < 4 || (scale_step && call.filter_words != pair_words + 2 * channels)) return false;
  int8_t* output = call.output;
  for (int32_t batch = 0; batch < layer.batches; ++batch) {
    const int8_t *input = call.input + batch * depth, *end = input + depth;
    const Vector vector{input, end - 4 * (words - 1), end, (words - 1) % kUnrolled};
    const uint32_t* stream = layer.filters();
    const auto* scale = reinterpret_cast<const Scale*>(stream + pair_words);
    const auto store = [&](int32_t sum) {
      const Scale own = *scale;
      scale += scale_step;
      *output++ = rescale_doubled(sum, own.doubled_multiplier, own.right_shift, zero_point);
    };
    for (int32_t left = channels; left > 0;) {
      int32_t sums[2 * kPairs];
      const int32_t pairs = left >= 2 * kPairs - 1 ? kPairs : 1;
      stream = pairs > 1 ? multiply_four_pairs(stream, vector, sums)
                         : multiply_one_pair(stream, vector, sums);
      for (const int32_t* sum = sums; sum != sums + 2 * pairs; sum += 2, left -= 2) {
        const int32_t second = sum[1], first = static_cast<uint32_t>(sum[0]) - second;
        store(first & 128 ? -(first >> 8) : first >> 8);
        if (left > 1) store(second);
      }
    }
  }
  narrow(call.output, layer.output_bytes(), layer.lowest, layer.highest);
  return true;
}

}  // namespace et_cm33::layers

#endif
