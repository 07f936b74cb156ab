// The device's side of RPMsg, from the virtio specification: it answers each message in capitals.
#include "harness.h"

#define MU(offset) REG(0x44220000 + (offset))
#define MU_IRQ 21
#define BUFFERS 4
#define TO_LINUX ((volatile Ring*)0xA4000000)
#define FROM_LINUX ((volatile Ring*)0xA4008000)

typedef struct {
  struct {
    uint32_t address, high, length, flags;
  } descriptors[BUFFERS];
  uint16_t available_flags, available_index, available[BUFFERS];
  __attribute__((aligned(0x1000))) uint16_t used_flags;
  uint16_t used_index;
  struct {
    uint32_t head, length;
  } used[BUFFERS];
} Ring;

typedef struct {
  uint32_t source, destination, reserved;
  uint16_t length, flags;
  char data[];
} Message;

__attribute__((used, section(".resource_table"))) static const uint32_t table[] = {
    1, 1, 0, 0, 20,
    // The device, with the name service, and its two rings.
    3, 7, 0, 1, 0, 0, 2 << 8, 0xA4000000, 0x1000, BUFFERS, 9, 0, 0xA4008000, 0x1000, BUFFERS, 9, 0};

static volatile uint32_t kicks[2];

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {
  ++kicks[MU(0x284) >> 16];
}

static volatile Message* next(volatile Ring* ring) {
  __asm volatile("cpsid i");
  while (ring->available_index == ring->used_index) __asm volatile("wfi; cpsie i; cpsid i");
  __asm volatile("cpsie i");
  return (Message*)ring->descriptors[ring->available[ring->used_index % BUFFERS]].address;
}

static void give_back(volatile Ring* ring, uint32_t length) {
  const uint32_t slot = ring->used_index % BUFFERS;
  ring->used[slot].head = ring->available[slot];
  ring->used[slot].length = length;
  ++ring->used_index;
  while (!(MU(0x124) & 2)) {
  }
  MU(0x204) = (ring == FROM_LINUX) << 16;
}

static void send(uint32_t destination, const volatile char* data, uint32_t length) {
  volatile Message* message = next(TO_LINUX);
  message->source = 30;
  message->destination = destination;
  message->length = length;
  for (uint32_t at = 0; at < length; ++at) message->data[at] = data[at];
  give_back(TO_LINUX, sizeof(Message) + length);
}

void program(void) {
  MU(0x128) = 2;
  ISER(MU_IRQ) = 1 << MU_IRQ;
  BARRIER();
  while (!kicks[0]) __asm volatile("wfi");
  show("kicks", kicks[0]);
  show("features", REG(0x2001E024));
  show("status", REG(0x2001E02C) & 0xFF);
  show("second-ring", REG(0x2001E050));
  show("offered", TO_LINUX->available_index);
  show("first", (uint32_t)next(TO_LINUX));
  send(1024, "early", 5);
  static const char announcement[40] = {'r', 'p', 'm', 's', 'g', '-', 'r', 'a', 'w', [32] = 30};
  send(53, announcement, sizeof announcement);
  for (;;) {
    volatile Message* message = next(FROM_LINUX);
    if (message->destination != 30 || message->data[0] == '.') break;
    for (uint32_t at = 0; at < message->length; ++at) message->data[at] &= ~0x20;
    send(message->source, message->data, message->length);
    give_back(FROM_LINUX, 512);
  }
}
