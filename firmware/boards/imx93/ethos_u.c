// Starts the Ethos-U65, and gives its driver the hooks that it leaves to a platform.
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "ethosu_driver.h"
#include "fsl_device_registers.h"

#define NPU_TIMEOUT_SECONDS 10

static struct ethosu_driver driver;

const char* board_npu_init(void) {
  // Without power, the first access to the NPU stalls the bus, and nothing more can be said.
  et_cm33_log("Starting the NPU. If nothing follows, it has no power: check for /dev/ethosu0.");
  // No fast memory, since Linux may use the OCRAM. Non-secure and unprivileged, as in NXP's
  // examples.
  if (ethosu_init(&driver, (void*)NPU_BASE, NULL, 0, 0, 0) != 0)
    return "the Ethos-U driver cannot start the NPU";
  return NULL;
}

void ethosu_inference_begin(struct ethosu_driver* unused, void* argument) {
  NVIC_ClearPendingIRQ(ML_IRQn);
}

// The driver waits here for the NPU's interrupt. Polling its pending bit, where the driver would
// sleep, keeps SysTick counting and lets a stuck NPU end in a verdict.
int ethosu_semaphore_take(void* semaphore) {
  const uint64_t deadline = et_cm33_cycles() + (uint64_t)NPU_TIMEOUT_SECONDS * board_cpu_hz();
  while (!NVIC_GetPendingIRQ(ML_IRQn)) {
    if (et_cm33_cycles() > deadline) et_cm33_fail("npu", "the NPU did not finish in 10 s");
  }
  ethosu_irq_handler(&driver);
  return 0;
}

void ethosu_flush_dcache(uint32_t* start, size_t bytes) { board_cache_clean(start, bytes); }

void ethosu_invalidate_dcache(uint32_t* start, size_t bytes) {
  board_cache_invalidate(start, bytes);
}
