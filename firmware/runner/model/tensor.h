#pragma once

#include <cstddef>
#include <cstdint>

#include "et_cm33/console.h"

namespace et_cm33 {

// ExecuTorch's ScalarType numbers, which the file format fixes.
enum class Dtype : uint8_t {
  kUint8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat16 = 5,
  kFloat32 = 6,
  kFloat64 = 7,
  kBool = 11,
  kBfloat16 = 15,
  kUint16 = 27,
  kUint32 = 28,
  kUint64 = 29,
};

struct Tensor {
  Dtype dtype;
  uint8_t* data;
  size_t bytes;
};

// False for a dtype that has no plain 1.
bool fill_with_ones(const Tensor& tensor);

// Adds the first few values, for a person to read.
void add_preview(Line& line, const Tensor& tensor);

}  // namespace et_cm33
