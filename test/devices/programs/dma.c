#include "devices.h"

static volatile uint32_t from[4], to[8];
static Descriptor second;

// Software starts each descriptor, and DONE tells of the first although the second is loaded.
static void steps(void) {
  second = (Descriptor){FOR_DMA(from), 4, 0x202, 4, 0, FOR_DMA(to), 4, 1, 0, 0x02, 1};
  install(DMA3(30), &(Descriptor){FOR_DMA(from), 4, 0x202, 4, 0, FOR_DMA(to), 4, 1,
                                  FOR_DMA(&second), 0x13, 1});
  sleep_until(125);
  say("done", REG(DMA3(30)) >> 30);
  say("control", HALF(DMA3(30) + 0x3C));
}

// Two starts in a row run two minor loops. The first links to a channel, and the second to another.
static void links(void) {
  REG(0x42000000) = 1 << 6;
  for (int index = 1; index <= 2; ++index)
    install(DMA4(index), &(Descriptor){FOR_DMA(from + index), 4, 0x202, 4, 0, FOR_DMA(to + index),
                                       4, 1, 0, 2 * (index - 1), 1});
  install(DMA4(0),
          &(Descriptor){FOR_DMA(from), 0, 0x202, 4, 0, FOR_DMA(to), 0, 0x8202, 0, 0x220, 0x8202});
  to[1] = to[2] = 0;
  HALF(DMA4(0) + 0x3C) |= 1;
  HALF(DMA4(0) + 0x3C) |= 1;
  sleep_until(129);
  say("linked", 10 * to[1] + to[2]);
}

// Copies forwards, and then through a second descriptor backwards.
void chain(void) {
  for (int index = 0; index < 4; ++index) from[index] = index + 1;
  second = (Descriptor){FOR_DMA(from + 3), -4, 0x202, 16, 0, FOR_DMA(to + 4), 4, 1, 0, 0x03, 1};
  install(DMA4(5), &(Descriptor){FOR_DMA(from), 1, 0x002, 16, 0, FOR_DMA(to), 4, 1,
                                 FOR_DMA(&second), 0x11, 1});
  say("early", to[0]);
  sleep_until(130);
  for (int index = 0; index < 8; ++index) say("v", to[index]);
  say("done", REG(DMA4(5)) >> 30);
  steps();
  links();
}

void misaligned(void) {
  REG(DMA3(1)) = 4;
  install(DMA3(1), &(Descriptor){FOR_DMA(from) + 1, 4, 0x202, 4, 0, FOR_DMA(to), 4, 1, 0, 1, 1});
  sleep_until(94);
  show("errors", REG(DMA3(1) + 4));
}

void into_linux(void) {
  install(DMA3(0), &(Descriptor){FOR_DMA(from), 4, 0x202, 16, 0, 0x90000000, 4, 1, 0, 1, 1});
}
