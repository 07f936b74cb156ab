#include "walk.h"

#include <utility>

namespace et_cm33::tensors {

Walk::Walk(const View& first, const View& second, const View& third, int32_t bytes)
    : places{static_cast<char*>(first.data), static_cast<char*>(second.data),
             static_cast<char*>(third.data)} {
  int32_t sorted = 0;
  if (bytes > 1) loops_[sorted++] = {bytes, {1, 1, 1}};
  for (int32_t dim = first.rank; dim-- > 0;) {
    is_empty_ |= first.sizes[dim] == 0;
    if (first.sizes[dim] == 1) continue;
    int32_t place = sorted++;
    for (; place > 0 && loops_[place - 1].steps[0] > first.steps[dim]; --place)
      loops_[place] = loops_[place - 1];
    loops_[place] = {first.sizes[dim], {first.steps[dim], second.steps[dim], third.steps[dim]}};
  }
  // A loop that carries on where the one inside it ends is part of that one.
  for (int32_t index = 0; index < sorted; ++index) {
    bool continues = count_ > 0;
    for (int32_t view = 0; continues && view < 3; ++view)
      continues =
          loops_[index].steps[view] == loops_[count_ - 1].steps[view] * loops_[count_ - 1].size;
    if (continues)
      loops_[count_ - 1].size *= loops_[index].size;
    else
      counters_[count_] = 0, loops_[count_++] = loops_[index];
  }
  while (count_ < 2) loops_[count_++] = {1, {}};
}

void Walk::lengthen() {
  constexpr int32_t kLongEnough = 32;
  for (int32_t place = 0; place < 2; ++place)
    for (int32_t other = place + 1; other < count_; ++other)
      if (loops_[place].size < kLongEnough && loops_[other].size > loops_[place].size)
        std::swap(loops_[place], loops_[other]);
}

bool Walk::next() {
  for (int32_t index = 2; index < count_; ++index) {
    const Loop& loop = loops_[index];
    const bool goes_on = ++counters_[index] < loop.size;
    for (int32_t view = 0; view < 3; ++view)
      places[view] += loop.steps[view] * (goes_on ? 1 : 1 - loop.size);
    if (goes_on) return true;
    counters_[index] = 0;
  }
  return false;
}

}  // namespace et_cm33::tensors
