#include "devices.h"

#define GPIO2(offset) REG(0x43810000 + (offset))

// Pin 13 toggles on each of two falling edges of pin 4.
void button(void) {
  say("before", GPIO2(0x50));
  GPIO2(0x54) = 1 << 13;
  GPIO2(0x80 + 4 * 4) = 10 << 16 | 1 << 20;
  for (int press = 0; press < 2; ++press) {
    sleep_until(58);
    GPIO2(0x4C) = 1 << 13;
    say("ms", microseconds() / 1000);
    say("flags", GPIO2(0x124));
    GPIO2(0x124) = 1 << 4;
  }
}
