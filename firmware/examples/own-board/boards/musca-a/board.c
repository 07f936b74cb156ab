// The Musca-A's first core, as QEMU has it. The console is a PL011, and no cache needs care.
#include "et_cm33/board.h"

#define CPU_HZ 40000000
#define BAUD 115200

static volatile uint32_t* const uart = (volatile uint32_t*)0x50101000;
enum { kData = 0, kFlags = 6, kDivider = 9, kFraction, kFormat, kControl };
enum { kReceiveEmpty = 1 << 4, kTransmitFull = 1 << 5 };
enum { kEightBitsWithFifo = 0x70, kEnableBothWays = 0x301 };

void board_init(void) {
  const uint32_t sixty_fourths = 4 * CPU_HZ / BAUD;
  uart[kDivider] = sixty_fourths / 64;
  uart[kFraction] = sixty_fourths % 64;
  uart[kFormat] = kEightBitsWithFifo;
  uart[kControl] = kEnableBothWays;
}

uint32_t board_cpu_hz(void) { return CPU_HZ; }

void board_console_write(const char* line, size_t length) {
  for (size_t index = 0; index < length; ++index) {
    while (uart[kFlags] & kTransmitFull) {
    }
    uart[kData] = (uint8_t)line[index];
  }
}

size_t board_console_room(void) { return SIZE_MAX; }

int board_console_read(void) { return uart[kFlags] & kReceiveEmpty ? -1 : (uint8_t)uart[kData]; }

void board_cache_clean(const void* start, size_t bytes) {}

void board_cache_invalidate(const void* start, size_t bytes) {}
