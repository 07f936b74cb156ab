// The MIMXRT700-EVK's core 0, running from flash.
#include "board.h"

#include "et_cm33/board.h"
#include "fsl_cache.h"
#include "pmic_support.h"
#include "uart.h"

// The high-speed clocks need this much.
#define COMPUTE_MICROVOLTS 1100000

void __libc_init_array(void);
int main(void);

// The SDK's start-up code ends here, with .data, .bss and the model in place.
void _start(void) {
  __libc_init_array();
  main();
  for (;;) {
  }
}

static void connect_pmic(void) {
  RESET_ClearPeripheralReset(kIOPCTL1_RST_SHIFT_RSTn);
  IOPCTL1->PMIC_I2C_SCL |= IOPCTL1_PMIC_I2C_SCL_IBENA_MASK | IOPCTL1_PMIC_I2C_SCL_ODENA_MASK;
  IOPCTL1->PMIC_I2C_SDA |= IOPCTL1_PMIC_I2C_SDA_IBENA_MASK | IOPCTL1_PMIC_I2C_SDA_ODENA_MASK;
  BOARD_InitPmic();
}

void board_init(void) {
  // The Neutron delegate does no cache maintenance, so SRAM must not be cached.
  if (XCACHE0->CCR & XCACHE_CCR_ENCACHE_MASK) XCACHE_DisableCache(XCACHE0);
  // Opens SRAM to the NPU.
  BOARD_InitAHBSC();
  connect_pmic();
  BOARD_SetPmicVdd2Voltage(COMPUTE_MICROVOLTS);
  BOARD_BootClockHSRUN();
  uart_init();
}

uint32_t board_cpu_hz(void) { return SystemCoreClock; }

void board_cache_clean(const void* start, size_t bytes) { __DSB(); }

void board_cache_invalidate(const void* start, size_t bytes) { __DSB(); }
