#pragma once

#include <cstdint>

namespace et_cm33 {

// How a window slides along the rows or the columns of an image. `padding` comes before the input:
// that after it shows only in the output's size.
struct Axis {
  int32_t input, output, kernel, stride, padding, dilation;
};

}  // namespace et_cm33
