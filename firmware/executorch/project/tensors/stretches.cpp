#include "stretches.h"

#include <algorithm>

namespace et_cm33::tensors {

Stretch Stretches::window_at(int32_t position) const {
  const Axis& axis = axis_;
  Stretch window{1, {position, is_transposed_ ? axis.stride : 1}, is_transposed_ ? 1 : axis.stride};
  for (int32_t tap = 0; tap < axis.kernel; ++tap) {
    const int32_t spread = position + axis.padding - tap * axis.dilation;
    const int32_t input = is_transposed_
                              ? spread / axis.stride
                              : position * axis.stride - axis.padding + tap * axis.dilation;
    if (input < 0 || input >= axis.input || (is_transposed_ && spread % axis.stride != 0)) continue;
    if (window.taps == 0) window.tap.first = tap, window.input.first = input;
    if (window.taps == 1)
      window.tap.step = tap - window.tap.first, window.input.step = input - window.input.first;
    ++window.taps;
  }
  return window;
}

bool Stretches::next(Stretch& stretch) {
  if (position_ >= axis_.output) {
    position_ = ++phase_;
    if (!is_transposed_ || phase_ >= std::min(axis_.stride, axis_.output)) {
      position_ = axis_.output;
      return false;
    }
  }
  stretch = window_at(position_);
  // It lasts until a tap leaves the input or another enters.
  int32_t outputs = (axis_.output - 1 - position_) / stretch.output.step + 1;
  for (int32_t tap = 0; tap < axis_.kernel; ++tap) {
    const int32_t reach = tap * axis_.dilation - axis_.padding;
    if (is_transposed_ && (position_ - reach) % axis_.stride != 0) continue;
    const int32_t input =
        is_transposed_ ? (position_ - reach) / axis_.stride : position_ * axis_.stride + reach;
    const int32_t distance = input < 0 ? -input : axis_.input - input;
    if (distance > 0) outputs = std::min(outputs, (distance - 1) / stretch.advance + 1);
  }
  stretch.outputs = outputs;
  position_ += outputs * stretch.output.step;
  return true;
}

}  // namespace et_cm33::tensors
