// The runner has no heap. Delegates and a few kernels call `new`, and take from the method pool.
#include <new>

#include "model/failure.h"
#include "model/pool.h"

namespace {

using et_cm33::method_pool;

// What a kernel takes it soon gives back, and thousands of inferences must not add up.
size_t kernel_blocks;
size_t used_before_kernel;

bool is_running() { return et_cm33::running_instruction != et_cm33::kNoInstruction; }

}  // namespace

void* operator new(size_t bytes) {
  if (is_running() && kernel_blocks++ == 0) used_before_kernel = method_pool.used();
  return method_pool.allocate(bytes, alignof(max_align_t));
}

void operator delete(void* block) noexcept {
  if (kernel_blocks == 0 || block < method_pool.start() + used_before_kernel) return;
  if (--kernel_blocks == 0) method_pool.rewind(used_before_kernel);
}

void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return operator new(bytes); }
void operator delete(void* block, size_t) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t) noexcept { operator delete(block); }
