// Starts the Neutron NPU, and gives its driver's messages a way to the console.
#include <executorch/backends/nxp/runtime/NeutronDriver.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "et_cm33/app.h"
#include "et_cm33/board.h"
#include "fsl_power.h"

const char* board_npu_init(void) {
  POWER_DisablePD(kPDRUNCFG_APD_NPU);
  POWER_DisablePD(kPDRUNCFG_PPD_NPU);
  POWER_ApplyPD();
  return neutronInit() == ENONE ? NULL : "neutronInit() failed";
}

// The libraries log through this, and their own weak version drops everything. A project's debug
// console replaces it.
__attribute__((weak)) int DbgConsole_Vprintf(const char* format, va_list arguments) {
  char message[192];
  const int length = vsnprintf(message, sizeof message, format, arguments);
  message[strcspn(message, "\r\n")] = '\0';
  // The driver may carry on after this, and give wrong results.
  if (strstr(message, "Microcode version mismatch")) et_cm33_fail("npu", message);
  if (message[0] != '\0') et_cm33_log(message);
  return length;
}
