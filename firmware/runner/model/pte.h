// Just enough of the .pte format to say why a model cannot run. The runtime names a missing
// operator only with full logging, which is large. No read leaves the model's bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "et_cm33/console.h"

namespace et_cm33 {

class Pte {
 public:
  // An offset in the file. The file's structure is damaged if a needed one is 0.
  using Offset = uint32_t;

  Pte(const uint8_t* data, size_t bytes) : data_(data), bytes_(bytes) {}

  bool has_identifier() const;
  // The length that the header gives, or a lower bound on it; 0 when there is no header.
  uint64_t declared_bytes() const;

  // By its index; with ET_CM33_MAIN_METHOD, "forward" or else the first.
  Offset method(uint32_t index) const;
  const char* method_name(Offset method) const;
  uint64_t planned_bytes(Offset method) const;

  // Covers the dtypes, shapes, dim orders and scales of the inputs and outputs.
  uint32_t interface_checksum(Offset method) const;

  // Each returns false, or null, past the last one.
  bool add_operator_name(Line& line, Offset method, uint32_t index) const;
  const char* delegate_id(Offset method, uint32_t index) const;
  // Adds the name of the operator or the delegate that an instruction calls.
  void add_callee(Line& line, Offset method, uint32_t instruction) const;

 private:
  uint32_t read(Offset offset, size_t width = 4) const;
  Offset follow(Offset offset) const;
  uint32_t length(Offset vector) const;
  Offset position(Offset table, unsigned slot) const;
  uint32_t scalar(Offset table, unsigned slot, size_t width = 4) const;
  Offset field(Offset table, unsigned slot) const;
  Offset item(Offset vector, uint32_t index) const;
  const char* string(Offset string) const;

  const uint8_t* data_;
  size_t bytes_;
};

}  // namespace et_cm33
