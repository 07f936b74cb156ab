// Starts the Ethos-U65, and gives its driver the hooks that it leaves to a platform.
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "ethosu_driver.h"
#include "fsl_clock.h"

#define NPU_TIMEOUT_SECONDS 10

static struct ethosu_driver driver;

// Linux sets neither root, and NXP's firmware leaves both at 24 MHz when it suspends. The NPU's bus
// runs at half its rate.
static void set_clocks(void) {
  _Static_assert(NPU_MHZ == 800 || 1000 % NPU_MHZ == 0, "The NPU runs at 800 MHz, or 1000 / n");
  const clock_root_config_t core = {
      .mux =
          NPU_MHZ == 800 ? kCLOCK_ML_ClockRoot_MuxSysPll1Pfd1 : kCLOCK_ML_ClockRoot_MuxSysPll1Pfd0,
      .div = 1000 / NPU_MHZ,
  };
  const clock_root_config_t bus = {
      .mux = NPU_MHZ == 800 ? kCLOCK_MLAPB_ClockRoot_MuxSysPll1Pfd1Div2
                            : kCLOCK_MLAPB_ClockRoot_MuxSysPll1Pfd0Div2,
      .div = 1000 / NPU_MHZ,
  };
  CLOCK_SetRootClock(kCLOCK_Root_Ml, &core);
  CLOCK_SetRootClock(kCLOCK_Root_MlApb, &bus);
}

const char* board_npu_init(void) {
  set_clocks();
  // Without power, the first access to the NPU stalls the bus, and nothing more can be said.
  et_cm33_log("Starting the NPU. If nothing follows, it has no power: check for /dev/ethosu0.");
  // No fast memory, since Linux may use the OCRAM. Non-secure and unprivileged, as in NXP's
  // examples.
  if (ethosu_init(&driver, (void*)NPU_BASE, NULL, 0, 0, 0) != 0)
    return "the Ethos-U driver cannot start the NPU";
  return NULL;
}

// The driver's one malloc, for the device. The C library's would cost 600 bytes and a heap.
void* ethosu_allocate(size_t bytes) {
  static uint32_t device[8];
  return bytes <= sizeof device ? device : NULL;
}

void ethosu_free(void* device) {}

// Waiting needs no semaphore here.
void* ethosu_semaphore_create(void) { return &driver; }

int ethosu_semaphore_give(void* semaphore) { return 0; }

void ethosu_inference_begin(struct ethosu_driver* unused, void* argument) {
  NVIC_ClearPendingIRQ(ML_IRQn);
}

// The NPU's interrupt is enabled only while all are masked, so it wakes the core and is never
// taken. Any other wakes it too, and is taken afterwards.
static void sleep_until_interrupt(void) {
  const uint32_t mask = __get_PRIMASK();
  __disable_irq();
  NVIC_EnableIRQ(ML_IRQn);
  __DSB();
  __WFI();
  NVIC_DisableIRQ(ML_IRQn);
  __set_PRIMASK(mask);
}

// The driver waits here for the NPU. SysTick ends each sleep, so a stuck NPU ends in a verdict.
int ethosu_semaphore_take(void* semaphore) {
  const uint64_t deadline = et_cm33_cycles() + (uint64_t)NPU_TIMEOUT_SECONDS * board_cpu_hz();
  while (!NVIC_GetPendingIRQ(ML_IRQn)) {
    if (et_cm33_cycles() > deadline) et_cm33_fail("npu", "the NPU did not finish in 10 s");
    sleep_until_interrupt();
  }
  ethosu_irq_handler(&driver);
  return 0;
}

void ethosu_flush_dcache(uint32_t* start, size_t bytes) { board_cache_clean(start, bytes); }

void ethosu_invalidate_dcache(uint32_t* start, size_t bytes) {
  board_cache_invalidate(start, bytes);
}
