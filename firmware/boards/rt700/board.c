// The MIMXRT700-EVK's core 0, running from flash.
#include "board.h"

#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "fsl_cache.h"
#include "fsl_power.h"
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

// 325 MHz, on the PMIC's supplies, which reach the chip only through two jumpers.
static void raise_clock(void) {
  et_cm33_log("Raising the clock. If nothing follows, short JP1 and JP3, or set clock: safe.");
  RESET_ClearPeripheralReset(kIOPCTL1_RST_SHIFT_RSTn);
  IOPCTL1->PMIC_I2C_SCL |= IOPCTL1_PMIC_I2C_SCL_IBENA_MASK | IOPCTL1_PMIC_I2C_SCL_ODENA_MASK;
  IOPCTL1->PMIC_I2C_SDA |= IOPCTL1_PMIC_I2C_SDA_IBENA_MASK | IOPCTL1_PMIC_I2C_SDA_ODENA_MASK;
  BOARD_InitPmic();
  BOARD_SetPmicVdd2Voltage(COMPUTE_MICROVOLTS);
  POWER_SetVddnSupplySrc(kVddSrc_PMIC);
  POWER_SetVdd1SupplySrc(kVddSrc_PMIC);
  POWER_SetVdd2SupplySrc(kVddSrc_PMIC);
  POWER_ApplyPD();
  BOARD_BootClockHSRUN();
}

void board_init(void) {
  // The Neutron delegate does no cache maintenance, so SRAM must not be cached.
  if (XCACHE0->CCR & XCACHE_CCR_ENCACHE_MASK) XCACHE_DisableCache(XCACHE0);
  // What NXP's hello_world does before its first line. It starts the UART's crystal too.
  BOARD_BootClockRUN();
  uart_init();
  // Opens SRAM to the NPU.
  BOARD_InitAHBSC();
  if (FAST_CLOCK) raise_clock();
}

uint32_t board_cpu_hz(void) { return SystemCoreClock; }

void board_cache_clean(const void* start, size_t bytes) { __DSB(); }

void board_cache_invalidate(const void* start, size_t bytes) { __DSB(); }
