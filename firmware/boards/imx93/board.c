// The i.MX 93's Cortex-M33. Linux owns the pins, and we set only the NPU's clocks, so the same
// firmware suits any board with this chip.
#include "et_cm33/board.h"

#include "config.h"
#include "fsl_cache.h"
#include "fsl_clock.h"
#include "resource_table.h"
#include "trace.h"

// The secure address of OCRAM lies between these two as well.
#define OCRAM_START 0x20480000u
#define PERIPHERALS_START 0x40000000u
#define DDR_START 0x80000000u
#define DDR_END 0xE0000000u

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

enum { kWriteThrough, kUncached };

static void map_range(uint32_t start, uint32_t end, uint32_t attributes) {
  static uint32_t region;
  if (start == end) return;
  const uint32_t never_executed = start >= DDR_START;
  ARM_MPU_SetRegion(region++, ARM_MPU_RBAR(start, ARM_MPU_SH_OUTER, 0u, 1u, never_executed),
                    ARM_MPU_RLAR(end - 1u, attributes));
}

// Regions may not overlap, so DDR is mapped piece by piece around what RPMsg shares with Linux.
static void map_ddr(void) {
  uint32_t next = DDR_START;
#ifdef ET_CM33_RINGS_ADDRESS
  const uint32_t shared[2][2] = {{ET_CM33_RINGS_ADDRESS, ET_CM33_RINGS_BYTES},
                                 {ET_CM33_BUFFERS_ADDRESS, ET_CM33_BUFFERS_BYTES}};
  const int lower = ET_CM33_BUFFERS_ADDRESS < ET_CM33_RINGS_ADDRESS;
  for (int index = 0; index < 2; ++index) {
    const uint32_t* const area = shared[index ^ lower];
    map_range(next, area[0], kWriteThrough);
    next = area[0] + area[1];
    map_range(area[0], next, kUncached);
  }
#endif
  map_range(next, DDR_END, kWriteThrough);
}

// By default OCRAM is write-back, and 0xA0000000 and up is Device memory, where an unaligned access
// faults. Write-through means that no line is ever dirty, so the NPU and DMA see every write, and
// Linux can stop the core at any moment and lose nothing.
static void map_memory(void) {
  const uint8_t write_through = ARM_MPU_ATTR_MEMORY_(0u, 0u, 1u, 0u);
  ARM_MPU_Disable();
  ARM_MPU_SetMemAttr(kWriteThrough, ARM_MPU_ATTR(write_through, write_through));
  ARM_MPU_SetMemAttr(kUncached,
                     ARM_MPU_ATTR(ARM_MPU_ATTR_NON_CACHEABLE, ARM_MPU_ATTR_NON_CACHEABLE));
  map_range(OCRAM_START, PERIPHERALS_START, kWriteThrough);
  map_ddr();
  ARM_MPU_Enable(MPU_CTRL_PRIVDEFENA_Msk | MPU_CTRL_HFNMIENA_Msk);
  // The cache may still be on, and hold what an earlier firmware read.
  XCACHE_InvalidateCache(system_cache());
  XCACHE_EnableCache(system_cache());
  __DSB();
  __ISB();
}

void board_init(void) {
  // NXP's firmware can leave "suspend" here, and the first WFI would then power the core down.
  GPC_CTRL_CM33->CM_MODE_CTRL = 0;
  trace_init();
  publish_resource_table();
  map_memory();
  SystemCoreClock = board_cpu_hz();
}

// Read each time, since NXP's kernel changes both roots with the chip's drive mode, as when it is
// hot. CLOCK_GetIpFreq would link a table of every root's sources.
static uint32_t root_hz(clock_root_t root, const uint16_t source_mhz[4]) {
  return source_mhz[CLOCK_GetRootClockMux(root)] * 1000000u / CLOCK_GetRootClockDiv(root);
}

// The fourth source, the video PLL, has no fixed rate.
uint32_t board_cpu_hz(void) {
  static const uint16_t source_mhz[4] = {24, 500, 400};
  return root_hz(kCLOCK_Root_M33, source_mhz);
}

#if ET_CM33_NPU
uint32_t board_npu_hz(void) {
  static const uint16_t source_mhz[4] = {24, 1000, 800, 625};
  return root_hz(kCLOCK_Root_Ml, source_mhz);
}
#endif

void board_cache_clean(const void* start, size_t bytes) { __DSB(); }

// All of it, which is one command where a range takes one for every 16 bytes. It cleans too, in
// case an app has made some memory write-back.
void board_cache_invalidate(const void* start, size_t bytes) {
  __DSB();
  XCACHE_CleanInvalidateCache(system_cache());
  __DSB();
}
