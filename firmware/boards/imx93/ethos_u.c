// Starts the Ethos-U65, and gives its driver the hooks that it leaves to a platform.
#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "ethosu_driver.h"
#include "fsl_clock.h"

#define NPU_TIMEOUT_SECONDS 10
// The OCRAM below the secure monitor, as NXP's own firmware gives it; checks.json has it too. Only
// a model that is compiled for Dedicated_Sram touches it. The core never does, so ExecuTorch is not
// told of it, and the driver maintains no cache for it.
#define FAST_MEMORY ((void*)0x20480000)
#define FAST_MEMORY_BYTES (384 * 1024)

static struct ethosu_driver driver;
static et_cm33_event_t job_end = {ML_IRQn};
static volatile bool was_interrupted;

// Without a kernel the interrupt only wakes the core, and is never taken.
#ifdef ET_CM33_FREERTOS
static void take_interrupt(void) {
  NVIC_DisableIRQ(ML_IRQn);
  was_interrupted = true;
  et_cm33_signal(&job_end);
}
#endif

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
#ifdef ET_CM33_FREERTOS
  // The SDK's table has no lasting name for this vector.
  NVIC_SetVector(ML_IRQn, (uint32_t)take_interrupt);
#endif
  // Without power, the first access to the NPU stalls the bus, and nothing more can be said.
  et_cm33_log("Starting the NPU. If nothing follows, it has no power: check for /dev/ethosu0.");
  // Non-secure and unprivileged, as in NXP's examples.
  if (ethosu_init(&driver, (void*)NPU_BASE, FAST_MEMORY, FAST_MEMORY_BYTES, 0, 0) != 0)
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
  was_interrupted = false;
}

static bool is_job_over(void* unused) { return was_interrupted || NVIC_GetPendingIRQ(ML_IRQn); }

// The driver waits here for the NPU.
int ethosu_semaphore_take(void* semaphore) {
  if (!et_cm33_wait(&job_end, is_job_over, NULL, et_cm33_deadline(NPU_TIMEOUT_SECONDS * 1000)))
    et_cm33_fail("npu", "the NPU did not finish in 10 s");
  ethosu_irq_handler(&driver);
  return 0;
}

void ethosu_flush_dcache(uint32_t* start, size_t bytes) { board_cache_clean(start, bytes); }

void ethosu_invalidate_dcache(uint32_t* start, size_t bytes) {
  board_cache_invalidate(start, bytes);
}
