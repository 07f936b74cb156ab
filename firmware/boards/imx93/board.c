// The i.MX 93's Cortex-M33. Linux owns the clocks and the pins, so this changes neither, and the
// same firmware suits any board with this chip.
#include "et_cm33/board.h"

#include "fsl_cache.h"
#include "fsl_clock.h"
#include "trace.h"

#define DDR_START 0x80000000u
#define DDR_END 0xDFFFFFFFu

void __libc_init_array(void);
int main(void);

// The SDK's reset handler ends here.
void start_program(void) {
  __libc_init_array();
  main();
}

// The first cache serves the code bus, and the second everything from 0x20000000 up.
static XCACHE_Type* system_cache(void) {
  XCACHE_Type* const caches[] = XCACHE_BASE_PTRS;
  return caches[1];
}

// By default 0xA0000000 and up is Device memory, where an unaligned access faults. Write-through
// means that no line is ever dirty, so Linux can stop the core at any moment and lose nothing.
static void map_ddr(void) {
  const uint8_t write_through = ARM_MPU_ATTR_MEMORY_(0u, 0u, 1u, 0u);
  ARM_MPU_Disable();
  ARM_MPU_SetMemAttr(0u, ARM_MPU_ATTR(write_through, write_through));
  ARM_MPU_SetRegion(0u, ARM_MPU_RBAR(DDR_START, ARM_MPU_SH_OUTER, 0u, 1u, 1u),
                    ARM_MPU_RLAR(DDR_END, 0u));
  ARM_MPU_Enable(MPU_CTRL_PRIVDEFENA_Msk | MPU_CTRL_HFNMIENA_Msk);
  // The cache may still be on, and hold what an earlier firmware read.
  XCACHE_InvalidateCache(system_cache());
  XCACHE_EnableCache(system_cache());
  __DSB();
  __ISB();
}

void board_init(void) {
  trace_init();
  map_ddr();
}

uint32_t board_cpu_hz(void) { return CLOCK_GetIpFreq(kCLOCK_Root_M33); }

void board_cache_clean(const void* start, size_t bytes) { __DSB(); }

// All of it: nothing is dirty, and that is one command where a range takes one for every 16 bytes.
void board_cache_invalidate(const void* start, size_t bytes) {
  __DSB();
  XCACHE_InvalidateCache(system_cache());
  __DSB();
}
