// Comes before those of ExecuTorch's quantising kernels that are still built. They convert a
// rounded float to an int64, which on this core wraps from 2^63 on: minus infinity would become 1.
#pragma once

#include <algorithm>
#include <cmath>

namespace std {
inline float et_cm33_bounded_nearbyint(float value) {
  return clamp(nearbyint(value), -0x1p40f, 0x1p40f);
}
}  // namespace std
using std::et_cm33_bounded_nearbyint;

#define nearbyint et_cm33_bounded_nearbyint
