// As NXP's firmware: the second of two RPMsg devices echoes, and a kick that came too early is
// lost.
#include "devices.h"

#define MU(offset) REG(0x44220000 + (offset))
#define TO_LINUX 0xA4010000
#define FROM_LINUX 0xA4018000
// Of rings with 4 buffers.
#define AVAILABLE 64
#define USED 0x1000
#define DEVICE(first, second) \
  3, 7, 0, 1, 0, 0, 2 << 8, first, 0x1000, 4, 0, 0, second, 0x1000, 4, 0, 0

// Linux chooses where the second device's rings lie.
__attribute__((used, section(".resource_table"))) static const uint32_t table[] = {
#ifdef PUBLISHES
    1, 0, 0, 0,
#endif
    1, 2, 0, 0, 24, 92, DEVICE(0xA4000000, 0xA4008000), DEVICE(~0u, ~0u)};

static void await_kick(uint32_t ring) {
  MU(0x128) = 2;
  do sleep_until(21);
  while (MU(0x284) >> 16 != ring);
}

static void send(uint32_t index, uint32_t destination, const volatile char* data, uint32_t length) {
  const uint32_t head = HALF(TO_LINUX + AVAILABLE + 4 + 2 * index),
                 buffer = REG(TO_LINUX + 16 * head);
  REG(buffer) = 30;
  REG(buffer + 4) = destination;
  REG(buffer + 12) = length;
  for (uint32_t at = 0; at < length; ++at) ((volatile char*)buffer)[16 + at] = data[at];
  REG(TO_LINUX + USED + 4 + 8 * index) = head;
  REG(TO_LINUX + USED + 8 + 8 * index) = 16 + length;
  HALF(TO_LINUX + USED + 2) = index + 1;
  MU(0x204) = 2 << 16;
}

void echo(void) {
#ifdef PUBLISHES
  for (uint32_t word = 4; word < sizeof table / 4; ++word)
    REG(0x2001E000 + 4 * (word - 4)) = table[word];
#endif
  while (MU(0x12C) & 2) MU(0x284);
  await_kick(2);
  say("ms", microseconds() / 1000);
  show("ring", REG(0x2001E000 + 92 + 28));
  show("buffers", REG(TO_LINUX));
  static const char announcement[40] = {'t', 't', 'y', [32] = 30};
  send(0, 53, announcement, sizeof announcement);
  await_kick(3);
  const uint32_t message = REG(FROM_LINUX + 16 * HALF(FROM_LINUX + AVAILABLE + 4));
  send(1, REG(message), (char*)message + 16, HALF(message + 12));
}
