// Just enough of the .pte format to say why a model cannot run. The runtime names a missing
// operator only with full logging, which is large. No read leaves the model's bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33 {

class Pte {
 public:
  // An offset in the file. The file's structure is damaged if a needed one is 0.
  using Offset = uint32_t;

  Pte(const uint8_t* data, size_t bytes) : data_(data), bytes_(bytes) {}

  bool has_identifier() const;
  // The length that the header gives, or a lower bound on it; 0 when there is no header.
  uint64_t declared_bytes() const;

  // By its index; with an index of kDefaultMethod, "forward" or else the first.
  Offset method(uint32_t index) const;
  const char* method_name(Offset method) const;
  uint64_t planned_bytes(Offset method) const;

  // Each returns false, or null, past the last one.
  bool operator_name(Offset method, uint32_t index, char* name, size_t capacity) const;
  const char* delegate_id(Offset method, uint32_t index) const;

 private:
  uint32_t read(uint64_t offset, size_t width = 4) const;
  Offset follow(uint64_t offset) const;
  Offset field(Offset table, unsigned slot) const;
  Offset item(Offset vector, uint32_t index) const;
  const char* string(Offset string) const;

  const uint8_t* data_;
  size_t bytes_;
};

}  // namespace et_cm33
