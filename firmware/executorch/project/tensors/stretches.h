// Cuts one axis of an output into stretches whose windows meet the padding alike, so that inner
// loops test no bounds.
#pragma once

#include <et_cm33/axis.h>

namespace et_cm33::tensors {

// Evenly spaced indices.
struct Series {
  int32_t first, step;
};

struct Stretch {
  int32_t outputs;
  Series output;
  // How far the input moves from one output to the next.
  int32_t advance;
  // The taps that fall on the input: in the kernel, and for the first output in the input.
  int32_t taps;
  Series tap, input;
};

class Stretches {
 public:
  Stretches(const Axis& axis, bool is_transposed) : axis_(axis), is_transposed_(is_transposed) {}

  // False after the last.
  bool next(Stretch& stretch);

 private:
  Stretch window_at(int32_t position) const;

  const Axis& axis_;
  const bool is_transposed_;
  // A transposed convolution's taps repeat after `stride` outputs, so each phase goes by itself.
  int32_t phase_ = 0, position_ = 0;
};

}  // namespace et_cm33::tensors
