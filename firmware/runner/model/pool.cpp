#include "model/pool.h"

#include <algorithm>

#include "config.h"
#include "et_cm33/console.h"
#include "model/failure.h"

// A pool lies at a fixed address, or else in a section of its own that a port's script may place.
#define AT_ADDRESS(address) reinterpret_cast<uint8_t*>(address)
#define DEFINE_STORAGE(name, bytes) [[gnu::section(".bss." #name)]] alignas(32) uint8_t name[bytes]

#ifdef ET_CM33_METHOD_ADDRESS
#define et_cm33_method_pool AT_ADDRESS(ET_CM33_METHOD_ADDRESS)
#else
DEFINE_STORAGE(et_cm33_method_pool, ET_CM33_METHOD_BYTES);
#endif

#ifdef ET_CM33_SCRATCH_ADDRESS
#define et_cm33_scratch_pool AT_ADDRESS(ET_CM33_SCRATCH_ADDRESS)
#else
DEFINE_STORAGE(et_cm33_scratch_pool, ET_CM33_SCRATCH_BYTES);
#endif

#ifdef ET_CM33_PLANNED_ADDRESS
#define et_cm33_planned_pool AT_ADDRESS(ET_CM33_PLANNED_ADDRESS)
#elif ET_CM33_PLANNED_BYTES > 0
DEFINE_STORAGE(et_cm33_planned_pool, ET_CM33_PLANNED_BYTES);
#else
#define et_cm33_planned_pool nullptr
#endif

namespace et_cm33 {

// Before the constructors of kernels and delegates, which may allocate.
[[gnu::init_priority(102)]] Pool method_pool("method", et_cm33_method_pool, ET_CM33_METHOD_BYTES);
[[gnu::init_priority(102)]] Pool planned_pool("planned", et_cm33_planned_pool,
                                              ET_CM33_PLANNED_BYTES);
[[gnu::init_priority(102)]] Pool scratch_pool("scratch", et_cm33_scratch_pool,
                                              ET_CM33_SCRATCH_BYTES);

void* Pool::allocate(size_t bytes, size_t alignment) {
  const size_t padding = -(reinterpret_cast<uintptr_t>(start_) + used_) & (alignment - 1);
  const uint64_t end = uint64_t{used_} + padding + bytes;
  if (end > size_) {
    Line line;
    line.text("the ").text(name_).text(" pool holds ").number(size_);
    line.text(" bytes and needs at least ").number(end).text(". Raise it in \"layout\"");
    raise("memory", kMemoryAllocationFailed, line.c_str());
  }
  used_ = end;
  peak_ = std::max(peak_, used_);
  return start_ + used_ - bytes;
}

}  // namespace et_cm33
