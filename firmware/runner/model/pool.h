#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33 {

// A bump allocator that knows its high-water mark.
class Pool {
 public:
  Pool(const char* name, uint8_t* start, size_t size) : name_(name), start_(start), size_(size) {}

  // Raises a failure when the pool is too small: ExecuTorch does not always check for null.
  void* allocate(size_t bytes, size_t alignment);
  // Frees what was allocated since `used()` was this much.
  void rewind(size_t used) { used_ = used; }

  const char* name() const { return name_; }
  uint8_t* start() const { return start_; }
  size_t size() const { return size_; }
  size_t used() const { return used_; }
  size_t peak() const { return peak_; }

 private:
  const char* name_;
  uint8_t* start_;
  size_t size_;
  size_t used_ = 0;
  size_t peak_ = 0;
};

extern Pool method_pool;
extern Pool planned_pool;
extern Pool scratch_pool;

}  // namespace et_cm33
