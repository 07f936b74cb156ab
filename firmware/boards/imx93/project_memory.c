// What the NPU needs of the memory in a user's own project, which may define either function
// itself.
#include "config.h"
#include "et_cm33/board.h"
#include "fsl_device_registers.h"

static void map_area(uint32_t region, uint32_t start, uint32_t bytes) {
  ARM_MPU_SetRegion(region, ARM_MPU_RBAR(start, ARM_MPU_SH_OUTER, 0u, 1u, 1u),
                    ARM_MPU_RLAR(start + bytes - 1u, 0u));
}

// Without the MPU, 0xA0000000 and up is Device memory, where an unaligned access faults. A project
// that has turned the MPU on has a map of its own.
static void map_areas(void) {
  if (MPU->CTRL & MPU_CTRL_ENABLE_Msk) return;
  ARM_MPU_SetMemAttr(0u, ARM_MPU_ATTR(ARM_MPU_ATTR_NON_CACHEABLE, ARM_MPU_ATTR_NON_CACHEABLE));
  map_area(0u, ET_CM33_MODEL_ADDRESS, ET_CM33_MODEL_BYTES);
  map_area(1u, ET_CM33_SCRATCH_ADDRESS, ET_CM33_SCRATCH_BYTES);
#ifdef ET_CM33_PLANNED_ADDRESS
  map_area(2u, ET_CM33_PLANNED_ADDRESS, ET_CM33_PLANNED_BYTES);
#endif
#ifdef ET_CM33_FRAMES_ADDRESS
  map_area(3u, ET_CM33_FRAMES_ADDRESS, ET_CM33_FRAMES_BYTES);
#endif
  ARM_MPU_Enable(MPU_CTRL_PRIVDEFENA_Msk);
}

// On the whole of the system bus's cache. The SDK's driver is not used, as the project may link it.
static void command_cache(uint32_t commands) {
  XCACHE_Type* const caches[] = XCACHE_BASE_PTRS;
  XCACHE_Type* const cache = caches[1];
  __DSB();
  cache->CCR |= commands | XCACHE_CCR_GO_MASK;
  while (cache->CCR & XCACHE_CCR_GO_MASK) {
  }
  cache->CCR &= ~commands;
  __DSB();
}

#define CLEAN (XCACHE_CCR_PUSHW0_MASK | XCACHE_CCR_PUSHW1_MASK)
#define INVALIDATE (XCACHE_CCR_INVW0_MASK | XCACHE_CCR_INVW1_MASK)

__attribute__((weak)) void board_cache_clean(const void* start, size_t bytes) {
  command_cache(CLEAN);
}

// A load calls this before it reads the model.
__attribute__((weak)) void board_cache_invalidate(const void* start, size_t bytes) {
  command_cache(CLEAN | INVALIDATE);
  map_areas();
}
