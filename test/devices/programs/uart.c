#include "devices.h"

#define UART(offset) REG(0x42570000 + (offset))

static void prompt(void) {
  ROOT(27) = 0;
  UART(0x10) = (24 - 1) << 24 | 10;  // 100,000 baud
  UART(0x28) = 0x88;
  UART(0x18) = 1 << 21 | 3 << 18;
  // The console's own UART must be on, or this one would be the console.
  print("start");
  UART(0x1C) = '>';
}

static uint32_t take(void) {
  sleep_until(68);
  return UART(0x1C);
}

// Answers a line in capitals.
void shout(void) {
  prompt();
  const uint32_t start = microseconds();
  for (uint32_t byte; (byte = take()) != '\r';) UART(0x1C) = byte & ~0x20;
  UNTIL(UART(0x14) & 1 << 22);
  say("characters", (microseconds() - start) / 100);
}

void dawdle(void) {
  prompt();
  take();
  wait(5000);
  say("waiting", UART(0x2C) >> 24);
  say("overrun", UART(0x14) >> 19 & 1);
  take();
}
