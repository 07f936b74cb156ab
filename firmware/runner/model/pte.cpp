#include "model/pte.h"

#include <cstring>

#include "et_cm33/mailbox_format.h"

namespace et_cm33 {
namespace {

// The slots of flatbuffer fields.
constexpr unsigned kProgramMethods = 1;
constexpr unsigned kName = 0;
constexpr unsigned kOperatorOverload = 1;
constexpr unsigned kMethodOperators = 6;
constexpr unsigned kMethodDelegates = 7;
constexpr unsigned kMethodBufferSizes = 8;

constexpr uint32_t kIdentifier = 0x32315445;      // "ET12"
constexpr uint32_t kExtendedHeader = 0x30306865;  // "eh00"
constexpr uint32_t kHeaderWithSegmentSize = 32;

}  // namespace

uint32_t Pte::read(uint64_t offset, size_t width) const {
  uint32_t value = 0;
  if (offset + width <= bytes_) std::memcpy(&value, data_ + offset, width);
  return value;
}

Pte::Offset Pte::follow(uint64_t offset) const {
  const uint32_t distance = read(offset);
  return distance != 0 && offset + distance < bytes_ ? offset + distance : 0;
}

Pte::Offset Pte::field(Offset table, unsigned slot) const {
  const Offset vtable = table - read(table);
  const uint32_t entry = 4 + 2 * slot;
  if (table == 0 || entry >= read(vtable, 2)) return 0;
  const uint32_t distance = read(uint64_t{vtable} + entry, 2);
  return distance == 0 ? 0 : follow(uint64_t{table} + distance);
}

Pte::Offset Pte::item(Offset vector, uint32_t index) const {
  return vector != 0 && index < read(vector) ? follow(vector + 4 + uint64_t{4} * index) : 0;
}

const char* Pte::string(Offset string) const {
  const uint64_t end = uint64_t{string} + 4 + read(string);
  const bool is_whole = string != 0 && end < bytes_ && data_[end] == '\0';
  return is_whole ? reinterpret_cast<const char*>(data_ + string + 4) : "";
}

bool Pte::has_identifier() const { return read(4) == kIdentifier; }

uint64_t Pte::declared_bytes() const {
  if (read(8) != kExtendedHeader) return 0;
  const uint32_t program_bytes = read(16);
  const uint32_t segments_offset = read(24);
  const uint32_t segments_bytes = read(12) >= kHeaderWithSegmentSize ? read(32) : 0;
  return segments_offset == 0 ? program_bytes : uint64_t{segments_offset} + segments_bytes;
}

Pte::Offset Pte::method(uint32_t index) const {
  const Offset methods = field(follow(0), kProgramMethods);
  if (index != mailbox::kDefaultMethod) return item(methods, index);
  for (index = 0; const Offset candidate = item(methods, index); ++index) {
    if (std::strcmp(method_name(candidate), "forward") == 0) return candidate;
  }
  return item(methods, 0);
}

const char* Pte::method_name(Offset method) const { return string(field(method, kName)); }

uint64_t Pte::planned_bytes(Offset method) const {
  const Offset sizes = field(method, kMethodBufferSizes);
  uint64_t total = 0;
  // The format reserves the first entry. Each is 64 bits wide.
  for (uint32_t index = 1; sizes != 0 && index < read(sizes) && index < bytes_ / 8; ++index) {
    total += (uint64_t{read(sizes + 4 + uint64_t{8} * index)} + 15) & ~uint64_t{15};
  }
  return total;
}

bool Pte::operator_name(Offset method, uint32_t index, char* name, size_t capacity) const {
  const Offset entry = item(field(method, kMethodOperators), index);
  if (entry == 0) return false;
  const char* overload = string(field(entry, kOperatorOverload));
  const char* const parts[] = {string(field(entry, kName)), *overload ? "." : "", overload};
  for (const char* part : parts) {
    for (; *part != '\0' && capacity > 1; --capacity) *name++ = *part++;
  }
  *name = '\0';
  return true;
}

const char* Pte::delegate_id(Offset method, uint32_t index) const {
  const Offset entry = item(field(method, kMethodDelegates), index);
  return entry == 0 ? nullptr : string(field(entry, kName));
}

}  // namespace et_cm33
