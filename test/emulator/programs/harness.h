// Start-up and a console for small programs that run on QEMU, the emulator and Renode.
#include <stdint.h>

#define REG(address) (*(volatile uint32_t*)(address))
#define SYST_CSR REG(0xE000E010)
#define SYST_RVR REG(0xE000E014)
#define SYST_CVR REG(0xE000E018)
#define ISER(irq) REG(0xE000E100 + (irq) / 32 * 4)
#define ISPR(irq) REG(0xE000E200 + (irq) / 32 * 4)
#define ICSR REG(0xE000ED04)
#define AIRCR REG(0xE000ED0C)
#define CPACR REG(0xE000ED88)
#define STACK_TOP 0x30004000
#define BARRIER() __asm volatile("dsb; isb" ::: "memory")
#define READ(name)                                  \
  ({                                                \
    uint32_t value;                                 \
    __asm volatile("mrs %0, " #name : "=r"(value)); \
    value;                                          \
  })
#define WRITE(name, value) __asm volatile("msr " #name ", %0; isb" ::"r"(value) : "memory")

void program(void);
/** Serves every exception. */
void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return);

extern uint32_t bss_start[], bss_end[];
static uint32_t code;

static void put(char character) {
  if (code == 0x10000000) {
    REG(0x50200008) = 1;
    while (REG(0x50200004) & 1) {
    }
    REG(0x50200000) = character;
  } else {
    const uint32_t lpuart = code == 0x0FFE0000 ? 0x44390000 : 0x40110000;
    REG(lpuart + 0x18) |= 1 << 19;
    REG(lpuart + 0x1C) = character;
  }
}

static void print(const char* text) {
  while (*text) put(*text++);
}

static void show(const char* name, uint32_t value) {
  put(' ');
  print(name);
  put('=');
  int shift = 28;
  while (shift > 0 && value >> shift == 0) shift -= 4;
  for (; shift >= 0; shift -= 4) put("0123456789abcdef"[value >> shift & 15]);
}

__attribute__((naked)) static void Any_Handler(void) {
  __asm volatile("mrs r0, ipsr; tst lr, #4; ite eq; mrseq r1, msp; mrsne r1, psp; mov r2, lr\n"
                 "push {r4, lr}; bl on_exception; pop {r4, pc}");
}

void Reset_Handler(void);

__attribute__((used, section(".vectors"))) static void (*const vectors[200])(void) = {
    (void*)STACK_TOP, Reset_Handler, [2 ... 199] = Any_Handler};

void Reset_Handler(void) {
  for (volatile uint32_t* word = bss_start; word < bss_end; ++word) *word = 0;
  code = (uint32_t)vectors;
  // The RT700's FLEXCOMM must be told to be a UART.
  if (code == 0x28004000) REG(0x40110FF8) = 1;
  program();
  print("\ndone\n");
  SYST_CSR = 0;
  for (;;) __asm volatile("cpsid i; wfi");
}
