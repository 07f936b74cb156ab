// Prints a line for each case, with what each handler saw. With -DDIFFERENCES, the cases that
// docs/reference/emulation.md lists instead.
#include "harness.h"

#define SHCSR REG(0xE000ED24)
#define CFSR REG(0xE000ED28)
#define HFSR REG(0xE000ED2C)
#define CCR REG(0xE000ED14)
#define PRIORITY(number) \
  (*(volatile uint8_t*)((number) < 16 ? 0xE000ED14 + (number) : 0xE000E3F0 + (number)))
#define PEND_SV (1 << 28)
#define PROCESS_STACK 0x30003000
enum { kPc = 6, kPsr = 7, kSvc = 11, kPendSv = 14, kSysTick = 15, kFirst = 16, kSecond = 17 };

static void (*volatile inside)(uint32_t number, uint32_t* frame);
static volatile uint32_t resume, step, ticks;

// Runs an instruction that faults. The handler goes on after it.
#define FAULT(...)                                                                        \
  __asm volatile("adr r0, 1f; str r0, [%0]\n" __VA_ARGS__ "\n.align 2\n1:" ::"r"(&resume) \
                 : "r0", "r1", "r2", "r3", "lr", "cc", "memory")

void on_exception(uint32_t number, uint32_t* frame, uint32_t exc_return) {
  if (number == kSysTick && !inside) {
    ++ticks;
    return;
  }
  show("[exception", number);
  show("return", exc_return);
  show("frame", (uint32_t)frame);
  show("control", READ(control));
  show("step", step);
  const uint32_t status = CFSR, hard = HFSR;
  const int has_frame = !(status & 1 << 12) && (uint32_t)frame != READ(psplim);
  if (has_frame) {
    show("pc", frame[kPc] - code < 0x10000 ? frame[kPc] - code : frame[kPc]);
    show("psr", frame[kPsr] & 0x071FFFFF);
  }
  if (status | hard) {
    show("cfsr", CFSR = status);
    show("hfsr", HFSR = hard);
    if (status & 1 << 15) show("bfar", REG(0xE000ED38));
    show("shcsr", SHCSR);
  }
  if (resume && has_frame) {
    frame[kPc] = resume;
    frame[kPsr] = frame[kPsr] & 0x1003FF | 1 << 24;
    resume = 0;
  }
  if (inside) inside(number, frame);
  print("]");
}

static void begin(const char* name, void (*in_handler)(uint32_t, uint32_t*)) {
  print("\n");
  print(name);
  print(":");
  inside = in_handler;
  step = 0;
}

static void pend(uint32_t number) {
  ISPR(0) = 1 << (number - kFirst);
  BARRIER();
}

static void pend_second(uint32_t number, uint32_t* frame) {
  if (number != kFirst) return;
  pend(kSecond);
  show("active", REG(0xE000E300));
  show("icsr", ICSR);
}

static void pend_sv(uint32_t number, uint32_t* frame) {
  if (number == kSvc) ICSR = PEND_SV;
  BARRIER();
}

static void change_r0(uint32_t number, uint32_t* frame) { frame[0] += frame[4]; }
static void restore_privilege(uint32_t number, uint32_t* frame) { WRITE(control, 0); }
static void stop_timer(uint32_t number, uint32_t* frame) { SYST_CSR = 0; }

static void use_fpu(uint32_t number, uint32_t* frame) {
  __asm volatile("vmov s0, %0; vmov s15, %0" ::"r"(0) : "memory");
  // Lazy stacking has filled the frame by now.
  show("s0", frame[8]);
  show("control", READ(control));
}

// Its frame could not be written, so the handler makes one.
static void replace_stack(uint32_t number, uint32_t* frame) {
  frame = (uint32_t*)PROCESS_STACK;
  frame[kPc] = resume;
  frame[kPsr] = 1 << 24;
  resume = 0;
  show("psp", READ(psp));
  WRITE(psplim, 0);
  WRITE(psp, frame);
  // The SVC whose entry failed is still pending.
  inside = 0;
}

static void faults(void) {
  begin("undefined", 0);
  FAULT("udf #0");
  begin("double precision", 0);
  FAULT(".inst.w 0xee300b00");
  begin("no coprocessor", 0);
  FAULT("mrc p3, 0, r1, c0, c0, 0");
  begin("not Thumb", 0);
  FAULT("bx r0");
  begin("bus read", 0);
  FAULT("mov r1, #0xF0000000; ldr r1, [r1, #16]");
  begin("bus write in an IT block", 0);
  FAULT("mov r1, #0xF0000000; cmp r1, r1; itt eq; streq r1, [r1]; moveq r1, #0");
  begin("execute never", 0);
  FAULT("mov r1, #0xF0000000; adds r1, #1; bx r1");
  begin("unaligned exclusive", 0);
  FAULT("mov r1, #0x30000000; adds r1, #1; ldrex r1, [r1]");
  begin("main stack limit", 0);
  WRITE(msplim, STACK_TOP - 0x400);
  FAULT("sub sp, #0x800");
  WRITE(msplim, 0);
}

static void stacks(void) {
  begin("misaligned stack", 0);
  __asm volatile("sub sp, #4; svc 0; add sp, #4");
  begin("process stack", 0);
  WRITE(psp, PROCESS_STACK);
  __asm volatile("msr control, %0; isb; svc 0; msr control, %1; isb" ::"r"(2), "r"(0));
  show("psp", READ(psp));
  begin("unprivileged access", restore_privilege);
  FAULT("movs r1, #1; msr control, r1; isb; ldr r1, =0xE000ED04; ldr r1, [r1]");
  begin("no room for the frame", replace_stack);
  WRITE(psplim, PROCESS_STACK - 16);
  FAULT("movs r1, #2; msr control, r1; isb; push {r0-r7}");
  WRITE(control, 0);
  begin("stacking fails", replace_stack);
  WRITE(psp, 0xF0000100);
  FAULT("movs r1, #2; msr control, r1; isb; svc 0");
  WRITE(control, 0);
}

static void priorities(void) {
  ISER(0) = 3;
  PRIORITY(kFirst) = 0x80;
  PRIORITY(kSecond) = 0x40;
  PRIORITY(kPendSv) = 0xE0;
  begin("nesting", pend_second);
  pend(kFirst);
  begin("no preemption within a group", pend_second);
  AIRCR = 0x05FA0700;
  pend(kFirst);
  AIRCR = 0x05FA0000;
  begin("order", 0);
  __asm volatile("cpsid i");
  ISPR(0) = 3;
  ICSR = PEND_SV;
  show("icsr", ICSR);
  step = 1;
  __asm volatile("cpsie i" ::: "memory");
  step = 2;
  begin("BASEPRI", 0);
  WRITE(basepri, 0x80);
  pend(kFirst);
  pend(kSecond);
  step = 1;
  __asm volatile("msr basepri, %0" ::"r"(0) : "memory");
  step = 2;
  begin("NMI through FAULTMASK", 0);
  __asm volatile("cpsid f");
  ICSR = 1u << 31;
  BARRIER();
  show("faultmask", READ(faultmask));
  __asm volatile("cpsie f");
  begin("disabled and cleared", 0);
  REG(0xE000E180) = 1;
  pend(kFirst);
  show("pending", ISPR(0));
  REG(0xE000E280) = 1;
  ISER(0) = 1;
  begin("STIR", 0);
  REG(0xE000EF00) = 1;
  BARRIER();
  begin("PendSV after SVC", pend_sv);
  __asm volatile("svc 0");
  begin("masked SVC", 0);
  __asm volatile("cpsid i; svc 0; cpsie i");
}

static void time(void) {
  begin("WFI", stop_timer);
  SYST_RVR = 100000;
  SYST_CVR = 0;
  SYST_CSR = 7;
  __asm volatile("wfi" ::: "memory");
  begin("masked WFI", stop_timer);
  __asm volatile("cpsid i");
  SYST_CSR = 7;
  __asm volatile("wfi" ::: "memory");
  show("pending", ICSR >> 26 & 1);
  show("control", SYST_CSR);
  show("again", SYST_CSR);
  __asm volatile("cpsie i" ::: "memory");

  begin("interrupted work", 0);
  SYST_RVR = 211;
  SYST_CVR = 0;
  SYST_CSR = 7;
  uint32_t sum = 1;
  float real = 1;
  for (uint32_t index = 0; index < 20000; ++index) {
    __asm volatile("cmp %0, %1; itte hi; addhi %0, %0, %1; rorhi %0, %0, #7; eorls %0, %0, %1"
                   : "+r"(sum)
                   : "r"(index * 2654435761u)
                   : "cc");
    real = real * 0.5f + (sum & 255);
  }
  __asm volatile("wfe; yield");
  SYST_CSR = 0;
  show("sum", sum);
  show("real", real * 1000);
  show("interrupted", ticks > 10);
}

static void differences(void) {
  begin("`bkpt`", 0);
  FAULT("bkpt 1");
  begin("unaligned `ldrd`", 0);
  FAULT("mov r1, #0x30000000; adds r1, #2; ldrd r2, r3, [r1]");
  begin("`UNALIGN_TRP`", 0);
  CCR |= 1 << 3;
  BARRIER();
  FAULT("mov r1, #0x30000000; ldr r1, [r1, #1]");
  CCR &= ~(1 << 3);
  begin("`DIV_0_TRP`", 0);
  CCR |= 1 << 4;
  FAULT("movs r1, #0; udiv r1, r1, r1");
  begin("MPU", 0);
  REG(0xE000ED9C) = 0x30002000 | 3 << 1;
  REG(0xE000EDA0) = 0x30002000 | 1;
  REG(0xE000ED94) = 5;
  BARRIER();
  FAULT("ldr r1, =0x30002000; str r1, [r1]");
}

void program(void) {
  CPACR = 0xF << 20;
  BARRIER();
#ifdef DIFFERENCES
  differences();
#else
  begin("SVC", change_r0);
  register uint32_t r0 __asm("r0") = 40;
  __asm volatile("mov r12, #2; svc 0" : "+r"(r0)::"r12");
  show("r0", r0);
  begin("escalated", 0);
  FAULT("udf #0");
  SHCSR = 7 << 16;
  faults();
  stacks();
  priorities();

  begin("FPU frame", use_fpu);
  uint32_t first, last;
  __asm volatile("vmov s0, %2; vmov s15, %2; svc 0; vmov %0, s0; vmov %1, s15"
                 : "=r"(first), "=r"(last)
                 : "r"(0x12345678));
  show("s0", first);
  show("s15", last);
  show("control", READ(control));
  time();
#endif
}
