#include "model/pte.h"

#include <cstring>

#include "core/crc32.h"
#include "et_cm33/model.h"

namespace et_cm33 {
namespace {

// The slots of flatbuffer fields.
constexpr unsigned kProgramMethods = 1;
constexpr unsigned kName = 0;
constexpr unsigned kOperatorOverload = 1;
constexpr unsigned kMethodValues = 2;
constexpr unsigned kMethodInputs = 3;  // The outputs come next.
constexpr unsigned kMethodChains = 5;
constexpr unsigned kMethodOperators = 6;
constexpr unsigned kMethodDelegates = 7;
constexpr unsigned kMethodBufferSizes = 8;
constexpr unsigned kChainInstructions = 2;
constexpr unsigned kCallee = 0;
constexpr unsigned kUnionKind = 0;
constexpr unsigned kUnionTable = 1;
constexpr unsigned kTensorDtype = 0;
constexpr unsigned kTensorSizes = 2;
constexpr unsigned kTensorDimOrder = 3;

constexpr uint32_t kTensorKind = 5;
constexpr uint32_t kKernelCallKind = 1;
constexpr uint32_t kDelegateCallKind = 2;
constexpr char kQuantizationMark[] = "et_cm33_quantization_";

constexpr uint32_t kIdentifier = 0x32315445;      // "ET12"
constexpr uint32_t kExtendedHeader = 0x30306865;  // "eh00"
constexpr uint32_t kHeaderWithSegmentSize = 32;

}  // namespace

// Every access comes here, so a sum that wraps around only reads another part of the model.
uint32_t Pte::read(Offset offset, size_t width) const {
  uint32_t value = 0;
  if (offset < bytes_ && width <= bytes_ - offset) std::memcpy(&value, data_ + offset, width);
  return value;
}

Pte::Offset Pte::follow(Offset offset) const {
  const uint32_t distance = read(offset);
  return distance != 0 && distance < bytes_ - offset ? offset + distance : 0;
}

// A length that the file cannot hold counts as none.
uint32_t Pte::length(Offset vector) const {
  return vector != 0 && read(vector) < bytes_ - vector ? read(vector) : 0;
}

Pte::Offset Pte::position(Offset table, unsigned slot) const {
  const Offset vtable = table - read(table);
  const uint32_t entry = 4 + 2 * slot;
  if (table == 0 || entry >= read(vtable, 2)) return 0;
  const uint32_t distance = read(vtable + entry, 2);
  return distance == 0 ? 0 : table + distance;
}

uint32_t Pte::scalar(Offset table, unsigned slot, size_t width) const {
  const Offset at = position(table, slot);
  return at == 0 ? 0 : read(at, width);
}

Pte::Offset Pte::field(Offset table, unsigned slot) const {
  const Offset at = position(table, slot);
  return at == 0 ? 0 : follow(at);
}

Pte::Offset Pte::item(Offset vector, uint32_t index) const {
  return index < length(vector) ? follow(vector + 4 + 4 * index) : 0;
}

const char* Pte::string(Offset string) const {
  const Offset end = string + 4 + length(string);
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
  if (index != ET_CM33_MAIN_METHOD) return item(methods, index);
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
  for (uint32_t index = 1; index < length(sizes); ++index) {
    total += (uint64_t{read(sizes + 4 + 8 * index)} + 15) & ~uint64_t{15};
  }
  return total;
}

// interfaceChecksum in actions/firmware/model-api-interface.ts must agree.
uint32_t Pte::interface_checksum(Offset method) const {
  uint32_t checksum = 0;
  const auto add = [&](uint32_t word) { checksum = crc32(&word, sizeof word, checksum); };
  for (uint32_t side = 0; side < 2; ++side) {
    const Offset indices = field(method, kMethodInputs + side);
    for (uint32_t at = 0; at < length(indices); ++at) {
      const Offset value = item(field(method, kMethodValues), read(indices + 4 + 4 * at));
      if (scalar(value, kUnionKind, 1) != kTensorKind) continue;
      const Offset tensor = field(value, kUnionTable);
      const Offset sizes = field(tensor, kTensorSizes);
      add(side);
      add(scalar(tensor, kTensorDtype, 1));
      add(length(sizes));
      for (uint32_t dimension = 0; dimension < length(sizes); ++dimension) {
        add(read(sizes + 4 + 4 * dimension));
        add(read(field(tensor, kTensorDimOrder) + 4 + dimension, 1));
      }
    }
  }
  for (uint32_t index = 0; const Offset other = this->method(index); ++index) {
    const char* name = method_name(other);
    if (std::strncmp(name, kQuantizationMark, sizeof kQuantizationMark - 1) != 0) continue;
    checksum = crc32(name, std::strlen(name), checksum);
  }
  return checksum;
}

bool Pte::add_operator_name(Line& line, Offset method, uint32_t index) const {
  const Offset entry = item(field(method, kMethodOperators), index);
  const char* overload = string(field(entry, kOperatorOverload));
  line.text(string(field(entry, kName))).text(*overload ? "." : "").text(overload);
  return entry != 0;
}

void Pte::add_callee(Line& line, Offset method, uint32_t instruction) const {
  const Offset chain = item(field(method, kMethodChains), 0);
  const Offset call = item(field(chain, kChainInstructions), instruction);
  const uint32_t kind = scalar(call, kUnionKind, 1);
  const uint32_t index = scalar(field(call, kUnionTable), kCallee);
  if (kind == kKernelCallKind) {
    add_operator_name(line, method, index);
  } else {
    const char* id = kind == kDelegateCallKind ? delegate_id(method, index) : nullptr;
    line.text(id != nullptr ? id : "control flow");
  }
}

const char* Pte::delegate_id(Offset method, uint32_t index) const {
  const Offset entry = item(field(method, kMethodDelegates), index);
  return entry == 0 ? nullptr : string(field(entry, kName));
}

}  // namespace et_cm33
