// What the programs for the i.MX 93's peripherals share. -DCASE names the one to run.
#include "../../emulator/programs/harness.h"

#define HALF(address) (*(volatile uint16_t*)(address))
#define ICER(irq) REG(0xE000E180 + (irq) / 32 * 4)
#define ICPR(irq) REG(0xE000E280 + (irq) / 32 * 4)
#define ROOT(number) REG(0x44450000 + 0x80 * (number))
#define DMA3(channel) (0x44010000 + 0x10000 * (channel))
#define DMA4(channel) (0x42010000 + 0x8000 * (channel))
// Where eDMA sees a variable of DTCM.
#define FOR_DMA(pointer) ((uint32_t)(pointer)-0x30000000 + 0x20200000)
#define UNTIL(condition) \
  while (!(condition)) { \
  }

typedef struct __attribute__((aligned(32))) {
  uint32_t source;
  int16_t source_step;
  uint16_t sizes;
  uint32_t minor_bytes, source_adjustment, destination;
  int16_t destination_step;
  uint16_t left;
  uint32_t next;
  uint16_t control, iterations;
} Descriptor;

void* memset(void* start, int value, unsigned bytes) {
  for (volatile char* byte = start; bytes--;) *byte++ = value;
  return start;
}

static void install(uint32_t channel, const Descriptor* descriptor) {
  BARRIER();
  for (int word = 0; word < 8; ++word)
    REG(channel + 0x20 + 4 * word) = ((const volatile uint32_t*)descriptor)[word];
}

static uint32_t microseconds(void) { return REG(0x442C0000) / 24; }

static void wait(uint32_t duration) {
  const uint32_t start = microseconds();
  UNTIL(microseconds() - start >= duration);
}

// Sleeps until the interrupt's line is high. No handler runs.
static void sleep_until(uint32_t irq) {
  const uint32_t bit = 1u << irq % 32;
  __asm volatile("cpsid i");
  ICPR(irq) = bit;
  ISER(irq) = bit;
  while (!(ISPR(irq) & bit)) __asm volatile("wfi");
  ICER(irq) = bit;
}

static void print_number(uint32_t value) {
  if (value > 9) print_number(value / 10);
  put('0' + value % 10);
}

// In decimal.
static void say(const char* name, int32_t value) {
  put(' ');
  print(name);
  print(value < 0 ? "=-" : "=");
  print_number(value < 0 ? -value : value);
}

// 393.216 MHz, as the SDK's examples set it.
static void start_audio_pll(void) {
  REG(0x44481260) = 163 << 16 | 1 << 13 | 10;
  REG(0x44481240) = 84 << 2;
  REG(0x44481250) = 100;
  REG(0x44481204) = 3;
}

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {
  say("exception", number);
}

void CASE(void);
void program(void) { CASE(); }
