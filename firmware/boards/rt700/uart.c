// The console: the UART that the EVK's debug probe shows as a serial port. Writes are polled, so
// that a fault handler can make them.
#include "uart.h"

#include "board.h"
#include "et_cm33/board.h"
#include "fsl_iopctl.h"
#include "fsl_lpuart.h"

#define UART ((LPUART_Type*)BOARD_DEBUG_UART_BASEADDR)

enum { kReceivePort = 0, kReceivePin = 31, kTransmitPort = 1, kTransmitPin = 0 };

void uart_init(void) {
  RESET_ClearPeripheralReset(kIOPCTL0_RST_SHIFT_RSTn);
  IOPCTL_PinMuxSet(kReceivePort, kReceivePin, IOPCTL_FUNC1 | IOPCTL_INBUF_EN);
  IOPCTL_PinMuxSet(kTransmitPort, kTransmitPin, IOPCTL_FUNC1);

  CLOCK_AttachClk(BOARD_DEBUG_UART_FCCLK_ATTACH);
  CLOCK_SetClkDiv(BOARD_DEBUG_UART_FCCLK_DIV, 1);
  CLOCK_AttachClk(BOARD_DEBUG_UART_CLK_ATTACH);

  lpuart_config_t config;
  LPUART_GetDefaultConfig(&config);
  config.baudRate_Bps = BOARD_DEBUG_UART_BAUDRATE;
  config.enableTx = true;
  config.enableRx = true;
  LPUART_Init(UART, &config, BOARD_DEBUG_UART_CLK_FREQ);
#if ET_CM33_MESSAGES
  LPUART_EnableInterrupts(UART, kLPUART_RxDataRegFullInterruptEnable);
  NVIC_EnableIRQ(BOARD_UART_IRQ);
#endif
}

void board_console_write(const char* line, size_t length) {
  const bool ends_line = length > 0 && line[length - 1] == '\n';
  LPUART_WriteBlocking(UART, (const uint8_t*)line, length - ends_line);
  // A terminal needs the carriage return.
  if (ends_line) LPUART_WriteBlocking(UART, (const uint8_t*)"\r\n", 2);
}

size_t board_console_room(void) { return SIZE_MAX; }

static int read_byte(void) {
  const uint32_t status = LPUART_GetStatusFlags(UART);
  // The receiver stays deaf after an overrun until the flag is cleared.
  if (status & kLPUART_RxOverrunFlag) LPUART_ClearStatusFlags(UART, kLPUART_RxOverrunFlag);
  return status & kLPUART_RxDataRegFullFlag ? LPUART_ReadByte(UART) : -1;
}

#if ET_CM33_MESSAGES
// A message may arrive while the app is busy, and the UART holds only a few bytes.
static volatile uint8_t received[512];
static volatile uint32_t arrived, taken;
et_cm33_event_t board_console_event = {BOARD_UART_IRQ};

void BOARD_UART_IRQ_HANDLER(void) {
  for (int byte; (byte = read_byte()) >= 0;) {
    if (arrived - taken < sizeof received) received[arrived++ % sizeof received] = (uint8_t)byte;
  }
  et_cm33_signal(&board_console_event);
  SDK_ISR_EXIT_BARRIER;
}

int board_console_read(void) {
  if (taken == arrived) return -1;
  const uint8_t byte = received[taken % sizeof received];
  ++taken;
  return byte;
}
#else
int board_console_read(void) { return read_byte(); }
#endif
