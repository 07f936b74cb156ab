// QEMU's mps2-an505: the console is its first UART, and there is no cache and no NPU.
#include "et_cm33/board.h"

#include "config.h"

#define CPU_HZ 20000000
#define BAUD 115200

typedef struct {
  uint32_t data, state, control, interrupts, divider;
} CmsdkUart;

#define UART ((volatile CmsdkUart*)0x50200000)
enum { kTransmitFull = 1, kReceiveFull = 2 };
enum { kTransmitEnable = 1, kReceiveEnable = 2, kReceiveInterrupt = 8 };

// Polling is slow on QEMU, so a wait for a message sleeps. The interrupt only wakes the core: it
// has no handler, which FreeRTOS would need.
#if ET_CM33_MESSAGES && !defined(ET_CM33_FREERTOS)
#define WAKES 1
#else
#define WAKES 0
#endif
enum { kReceiveIrq = 32 };
#define CLEAR_PENDING ((volatile uint32_t*)0xE000E280)

et_cm33_event_t board_console_event = {WAKES ? kReceiveIrq : ET_CM33_POLLED};

void board_init(void) {
  UART->divider = CPU_HZ / BAUD;
  UART->control = kTransmitEnable | kReceiveEnable | (WAKES ? kReceiveInterrupt : 0);
  // QEMU looks for input again only after a read.
  (void)UART->data;
}

uint32_t board_cpu_hz(void) { return CPU_HZ; }

void board_console_write(const char* line, size_t length) {
  while (length-- > 0) {
    while (UART->state & kTransmitFull) {
    }
    UART->data = (uint8_t)*line++;
  }
}

size_t board_console_room(void) { return SIZE_MAX; }

int board_console_read(void) {
  if (WAKES) {
    UART->interrupts = kReceiveFull;
    CLEAR_PENDING[kReceiveIrq / 32] = 1u << kReceiveIrq % 32;
  }
  return UART->state & kReceiveFull ? (int)(UART->data & 0xFF) : -1;
}

void board_cache_clean(const void* start, size_t bytes) {}

void board_cache_invalidate(const void* start, size_t bytes) {}
