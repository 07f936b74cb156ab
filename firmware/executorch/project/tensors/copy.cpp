#include <cstring>

#include "walk.h"

namespace et_cm33::tensors {
namespace {

// A shorter run is not worth a call of memcpy.
constexpr int32_t kLongRun = 48;

template <typename Unit>
[[gnu::noinline]] void copy_units(Walk& walk) {
  const int32_t count = walk.inner().size;
  const int32_t to_step = walk.inner().steps[0], from_step = walk.inner().steps[1];
  char *to_line = walk.places[0], *from_line = walk.places[1];
  for (int32_t lines = walk.outer().size; lines > 0; --lines) {
    char *to = to_line, *from = from_line;
    const auto move = [&] {
      std::memcpy(to, from, sizeof(Unit));
      to += to_step, from += from_step;
    };
    for (int32_t fours = count >> 2; fours > 0; --fours) move(), move(), move(), move();
    if (count & 2) move(), move();
    if (count & 1) move();
    to_line += walk.outer().steps[0], from_line += walk.outer().steps[1];
  }
}

void copy_runs(Walk& walk) {
  const Loop& outer = walk.outer();
  for (int32_t line = 0; line < outer.size; ++line)
    std::memcpy(walk.places[0] + line * outer.steps[0], walk.places[1] + line * outer.steps[1],
                walk.inner().size);
}

}  // namespace

void copy(const View& from, const View& to, int32_t element_bytes) {
  Walk walk(to, from, from, element_bytes);
  if (walk.is_empty()) return;
  Loop& inner = walk.inner();
  const int32_t run = inner.steps[0] == 1 && inner.steps[1] == 1 ? inner.size : 1;
  const int32_t unit = run % 4 == 0 ? 4 : run % 2 == 0 ? 2 : 1;
  if (run < kLongRun) {
    if (unit > 1) inner = {run / unit, {unit, unit, unit}};
    walk.lengthen();
  }
  do {
    if (run >= kLongRun)
      copy_runs(walk);
    else if (unit == 4)
      copy_units<uint32_t>(walk);
    else if (unit == 2)
      copy_units<uint16_t>(walk);
    else
      copy_units<uint8_t>(walk);
  } while (walk.next());
}

void flip_bits(const uint8_t* from, uint8_t* to, int32_t count, uint8_t bits) {
  const uint32_t pattern = bits * 0x01010101u;
  for (const uint8_t* end = from + (count & ~63); from != end; from += 64, to += 64) {
#pragma GCC unroll 16
    for (int32_t offset = 0; offset < 64; offset += 4) {
      uint32_t word;
      std::memcpy(&word, from + offset, 4);
      word ^= pattern;
      std::memcpy(to + offset, &word, 4);
    }
  }
  for (count &= 63; count > 0; --count) *to++ = *from++ ^ bits;
}

}  // namespace et_cm33::tensors
