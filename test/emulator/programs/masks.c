// Runs the programs that masks.test.ts draws, and prints a line for each: what ran, and where.
#include "harness.h"

#define PRIORITY(number) \
  (*(volatile uint8_t*)((number) < 16 ? 0xE000ED14 + (number) : 0xE000E3F0 + (number)))
#define ASM(...) __asm volatile(__VA_ARGS__ : "cc", "memory")
#define CPS(change) ASM(change ::)
#define MSR(name, value) ASM("msr " #name ", %0" ::"r"(value))
#define MSR_IN_IT(name, value) ASM("cmp r0, r0; it eq; msreq " #name ", %0" ::"r"(value))
enum { kNmi = 2, kHardFault = 3, kLastException = 20 };

static void (*volatile in_handlers)(uint32_t number);
static volatile uint32_t entries;

static void look(void) {
  show("masks", READ(primask) << 12 | READ(faultmask) << 8 | READ(basepri));
  show("state", ISPR(0) << 4 | REG(0xE000E300));
  show("icsr", ICSR);
}

// Where no HardFault can be taken, it would lock the core up.
static void call_supervisor(void) {
  if (!READ(faultmask) && !(REG(0xE000ED24) & (1 << 2 | 1 << 5))) ASM("svc 0" ::);
}

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {
  show("[", number << 16 | (frame[6] - code));
  // Handlers pend each other, so only the first few do anything.
  if (++entries < 12 && in_handlers) in_handlers(number);
  print("]");
}

static void begin(void (*handlers)(uint32_t)) {
  in_handlers = 0;
  CPS("cpsie if");
  WRITE(basepri, 0);
  AIRCR = 0x05FA0000;
  ISER(0) = 15;
  for (int number = 14; number < kLastException; ++number) PRIORITY(number) = 0x20 * (21 - number);
  BARRIER();
  print("\nprogram:");
  in_handlers = handlers;
  entries = 0;
}

#include "drawn.h"
