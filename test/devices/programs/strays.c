#include "devices.h"

void read(void) { show("value", REG(ADDRESS)); }
void write(void) { REG(ADDRESS) = 1; }

void call(void) {
  ((void (*)(void))ADDRESS)();
  print("back");
}

static void semaphores(void) {
  volatile uint8_t* const first = (uint8_t*)0x44260003;
  *first = 3;
  *first = 4;
  say("held", *first);
  HALF(0x44260042) = 0xE200;
  HALF(0x44260042) = 0x1D00;
  say("reset", *first);
}

void write_and_read(void) {
  REG(ADDRESS) = REG(ADDRESS + 4) = 7;
  show("fixed", REG(ADDRESS));
  show("kept", REG(ADDRESS + 4));
  show("cause", REG(0x44460050));
  semaphores();
}
