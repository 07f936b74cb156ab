#include "program/tensor_values.h"

#include <cstring>

namespace et_cm33 {
namespace {

constexpr size_t kPreviewValues = 8;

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

enum class Style : uint8_t { kUnsigned, kSigned, kFloat, kBits };

struct Element {
  Dtype dtype;
  uint8_t bytes;
  Style style;
  // The top 16 bits of 1.0; 0 for an integer.
  uint16_t one;
};

constexpr Element kElements[] = {
    {Dtype::kUint8, 1, Style::kUnsigned, 0},     {Dtype::kInt8, 1, Style::kSigned, 0},
    {Dtype::kInt16, 2, Style::kSigned, 0},       {Dtype::kInt32, 4, Style::kSigned, 0},
    {Dtype::kInt64, 8, Style::kSigned, 0},       {Dtype::kFloat16, 2, Style::kBits, 0x3C00},
    {Dtype::kFloat32, 4, Style::kFloat, 0x3F80}, {Dtype::kFloat64, 8, Style::kBits, 0x3FF0},
    {Dtype::kBool, 1, Style::kUnsigned, 0},      {Dtype::kBfloat16, 2, Style::kBits, 0x3F80},
    {Dtype::kUint16, 2, Style::kUnsigned, 0},    {Dtype::kUint32, 4, Style::kUnsigned, 0},
    {Dtype::kUint64, 8, Style::kUnsigned, 0},
};

const Element* element_of(uint8_t dtype) {
  for (const Element& element : kElements) {
    if (element.dtype == Dtype{dtype}) return &element;
  }
  return nullptr;
}

void add_bits(Line& line, const uint8_t* value, size_t bytes) {
  line.text("0x");
  while (bytes > 0) line.hex(value[--bytes], 2);
}

void add_float(Line& line, const uint8_t* bytes) {
  float value;
  std::memcpy(&value, bytes, sizeof value);
  const float magnitude = value < 0 ? -value : value;
  // Also true for a NaN.
  if (!(magnitude < 4e9f)) return add_bits(line, bytes, sizeof value);
  auto whole = static_cast<uint32_t>(magnitude);
  auto millionths = static_cast<uint32_t>((magnitude - static_cast<float>(whole)) * 1e6f + 0.5f);
  line.text(value < 0 ? "-" : "").number(whole + millionths / 1000000).text(".");
  for (uint32_t place = 100000; place > 0; place /= 10) line.number(millionths / place % 10);
}

void add_integer(Line& line, const uint8_t* bytes, const Element& element) {
  const bool negative = element.style == Style::kSigned && bytes[element.bytes - 1] >= 0x80;
  uint64_t value = negative ? UINT64_MAX : 0;
  std::memcpy(&value, bytes, element.bytes);
  line.text(negative ? "-" : "").number(negative ? -value : value);
}

}  // namespace

bool fill_with_ones(const et_cm33_tensor_t& tensor) {
  const Element* element = element_of(tensor.dtype);
  if (element == nullptr) return false;
  const uint64_t one = element->one == 0 ? 1 : uint64_t{element->one} << (8 * element->bytes - 16);
  for (size_t offset = 0; offset < tensor.bytes; offset += element->bytes) {
    std::memcpy(static_cast<uint8_t*>(tensor.data) + offset, &one, element->bytes);
  }
  return true;
}

void add_preview(Line& line, const et_cm33_tensor_t& tensor) {
  const Element* element = element_of(tensor.dtype);
  if (element == nullptr || tensor.bytes == 0) return;
  line.text(":");
  for (size_t index = 0; index < kPreviewValues && index * element->bytes < tensor.bytes; ++index) {
    const uint8_t* value = static_cast<uint8_t*>(tensor.data) + index * element->bytes;
    line.text(" ");
    if (element->style == Style::kFloat) {
      add_float(line, value);
    } else if (element->style == Style::kBits) {
      add_bits(line, value, element->bytes);
    } else {
      add_integer(line, value, *element);
    }
  }
}

}  // namespace et_cm33
