// Programs for the i.MX 93's devices. -DCASE names the one to run.
#include "harness.h"

#define NPU(offset) REG(0x4A900000 + (offset))
#define NPU_IRQ 178
#define NPU_ROOT 0x44452200

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {
  show("exception", number);
  if (number == 16 + NPU_IRQ) {
    show("status", NPU(0x04) & 0x3F);
    NPU(0x08) = 2;
  } else {
    show("cfsr", REG(0xE000ED28));
    __asm volatile("udf #0");
  }
}

__attribute__((noipa)) uint32_t read_sensor(uint32_t address) { return REG(address); }

void unknown_device(void) { show("value", read_sensor(0x443A0000)); }
void past_the_sram(void) { show("value", read_sensor(0x20780000)); }
void unknown_register(void) { REG(0x44390100) = 1; }
void null_call(void) { ((void (*)(void))1)(); }
void linux_memory(void) { REG(0x80000000) = 1; }
void wild_pointer(void) { read_sensor(REG(0x20010000)); }
void reset(void) { AIRCR = 0x05FA0004; }
void fpu_off(void) { __asm volatile("vmov s0, r0"); }

void spin(void) {
  for (;;) {
  }
}

void unknown_in_it_block(void) {
  __asm volatile("cmp r0, r0; itt eq; streq r0, [%0]; moveq r0, #0" ::"r"(0x48000000) : "r0", "cc");
}

void memory(void) {
  show("dtcm", REG(0x20010000));
  show("itcm", REG(0x0FFF0000));
  show("ocram", REG(0x20480000));
  show("ddr", REG(0xA8000000));
  REG(0x20010000) = 0x47702007;  // movs r0, #7; bx lr
  show("alias", REG(0x30010000));
  show("ran", ((int (*)(void))0x20010001)());
}

// What the SDK's examples do before main.
void sdk_start(void) {
  REG(0x443C0180) = 0;
  REG(0x44481204) = 1;
  while (!(REG(0x444812F0) & 1)) {
  }
  REG(0x44400800) = 0x85000001;
  while (REG(0x44400800) >> 31) {
  }
  REG(0x44450D00) = 0x1000003;
  REG(0x44450D08) = 1 << 24;
  show("root", REG(0x54450D00));
  show("core", REG(0x44450180));
}

void timer(void) {
  SYST_RVR = 0xFFFFFF;
  SYST_CVR = 0;
  SYST_CSR = 5;
  REG(0xE0001000) = 1;
  const uint32_t counters[] = {0xE000E018, 0xE0001004};
  for (int index = 0; index < 2; ++index) {
    uint32_t before, after, rounds = 0x80000;
    __asm volatile("ldr %0, [%3]; 1: subs %2, #1; bne 1b; ldr %1, [%3]"
                   : "=&r"(before), "=r"(after), "+r"(rounds)
                   : "r"(counters[index])
                   : "cc");
    show("elapsed", index ? after - before : before - after);
  }
}

static void run_npu(uint32_t stream) {
  REG(stream) = 0xFFFF0000;  // STOP
  ISER(NPU_IRQ) = 1 << NPU_IRQ % 32;
  NPU(0x10) = stream;
  NPU(0x20) = 4;
  __asm volatile("cpsid i");
  NPU(0x08) = 1;
  __asm volatile("wfi");
  print("woke");
  __asm volatile("cpsie i");
}

void npu(void) { run_npu(0x20480000); }
void npu_in_tcm(void) { run_npu(0x20010000); }

void npu_without_clock(void) {
  REG(NPU_ROOT + 4) = 1 << 24;
  npu();
}

__attribute__((noipa)) void et_cm33_step(void* model, uint32_t index) {
  uint32_t rounds = 1000 * (index + 1);
  __asm volatile("1: subs %0, #1; bne 1b" : "+r"(rounds)::"cc");
}

__attribute__((noipa)) void et_cm33_model_run(uint32_t steps) {
  for (uint32_t index = 0; index < steps; ++index) et_cm33_step(0, index);
}

__attribute__((noipa)) void neutronRunBlocking(void) { print("unreachable"); }

void inferences(void) {
  et_cm33_model_run(3);
  et_cm33_model_run(4);
}

void neutron(void) {
  print("prepared\n");
  neutronRunBlocking();
}

// Sends back each byte, plus one.
void uart_echo(void) {
  const uint32_t lpuart = code == 0x0FFE0000 ? 0x44390000 : 0x40110000;
  REG(lpuart + 0x18) |= 1 << 18;
  print("ready\n");
  for (int left = 40; left > 0; --left) {
    while (!(REG(lpuart + 0x14) & 1 << 21)) {
    }
    put(REG(lpuart + 0x1C) + 1);
  }
  inferences();
}

void program(void) { CASE(); }
