// Goes through up to three views together, leaving the two innermost loops to its caller.
#pragma once

#include <et_cm33/tensors.h>

#include <utility>

namespace et_cm33::tensors {

template <typename Element = float>
[[gnu::always_inline]] inline Element& at(const void* base, int32_t bytes = 0) {
  return *reinterpret_cast<Element*>(static_cast<char*>(const_cast<void*>(base)) + bytes);
}

template <typename Visit, int32_t... kIndex>
[[gnu::always_inline]] inline void unrolled(Visit visit,
                                            std::integer_sequence<int32_t, kIndex...>) {
  (visit(kIndex), ...);
}

// Calls `visit(index)` without a loop, so that small arrays stay in registers.
template <int32_t kCount, typename Visit>
[[gnu::always_inline]] inline void unrolled(Visit visit) {
  unrolled(visit, std::make_integer_sequence<int32_t, kCount>{});
}

struct Loop {
  int32_t size;
  int32_t steps[3];
};

class Walk {
 public:
  // Follows the memory of the first view. `bytes` adds a loop over each element's bytes.
  Walk(const View& first, const View& second, const View& third, int32_t bytes = 1);

  bool is_empty() const { return is_empty_; }
  Loop& inner() { return loops_[0]; }
  const Loop& outer() const { return loops_[1]; }
  // Exchanges short loops for longer ones.
  void lengthen();
  // Moves `places` on to the next run of the two loops. False after the last.
  bool next();

  char* places[3];

 private:
  // The innermost first.
  Loop loops_[kMaxRank + 1];
  int32_t counters_[kMaxRank + 1];
  int32_t count_ = 0;
  bool is_empty_ = false;
};

}  // namespace et_cm33::tensors
