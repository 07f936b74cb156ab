#include "walk.h"

namespace et_cm33::tensors {
namespace {

template <typename Operation>
[[gnu::always_inline]] inline void combine(const View& first, const View& second, const View& out,
                                           Operation operation) {
  Walk walk(out, first, second);
  if (walk.is_empty()) return;
  walk.lengthen();
  const Loop inner = walk.inner();
  const Loop& outer = walk.outer();
  do {
    for (int32_t line = 0; line < outer.size; ++line) {
      char* to = walk.places[0] + line * outer.steps[0];
      const char* left = walk.places[1] + line * outer.steps[1];
      const char* right = walk.places[2] + line * outer.steps[2];
      const auto read = [&] {
        const float result = operation(at(left), at(right));
        left += inner.steps[1], right += inner.steps[2];
        return result;
      };
      const auto write = [&](float result) { at(to) = result, to += inner.steps[0]; };
      for (int32_t fours = inner.size >> 2; fours > 0; --fours) {
        const float results[] = {read(), read(), read(), read()};
        write(results[0]), write(results[1]), write(results[2]), write(results[3]);
      }
      for (int32_t rest = inner.size & 3; rest > 0; --rest) write(read());
    }
  } while (walk.next());
}

}  // namespace

void add(const View& first, const View& second, float factor, const View& out) {
  combine(first, second, out, [factor](float left, float right) { return left + factor * right; });
}

void multiply(const View& first, const View& second, const View& out) {
  combine(first, second, out, [](float left, float right) { return left * right; });
}

void divide(const View& first, const View& second, const View& out) {
  combine(first, second, out, [](float left, float right) { return left / right; });
}

void accumulate(const View& input, const View& out) {
  Walk walk(input, out, out);
  if (walk.is_empty()) return;
  walk.lengthen();
  // Summing into a register is quickest, where that loop is not too short.
  Loop inner = walk.inner(), outer = walk.outer();
  if (inner.steps[1] != 0 && outer.steps[1] == 0 && outer.size >= 4)
    inner = outer, outer = walk.inner();
  do {
    const char* line = walk.places[0];
    char* sums = walk.places[1];
    for (int32_t lines = outer.size; lines > 0;
         --lines, line += outer.steps[0], sums += outer.steps[1]) {
      const char* from = line;
      const auto read = [&] {
        const float value = at(from);
        from += inner.steps[0];
        return value;
      };
      if (inner.steps[1] != 0) {
        char* to = sums;
        for (int32_t left = inner.size; left > 0; --left, to += inner.steps[1]) at(to) += read();
        continue;
      }
      float even = 0, odd = 0;
      for (int32_t fours = inner.size >> 2; fours > 0; --fours)
        even += read(), odd += read(), even += read(), odd += read();
      if (inner.size & 2) even += read(), odd += read();
      if (inner.size & 1) even += read();
      at(sums) += even + odd;
    }
  } while (walk.next());
}

void clamp(const float* input, float* out, int32_t count, float lowest, float highest) {
  for (const float* end = input + count; input != end; ++input, ++out) {
    // In this order NaN stays.
    const float raised = *input < lowest ? lowest : *input;
    *out = raised > highest ? highest : raised;
  }
}

}  // namespace et_cm33::tensors
