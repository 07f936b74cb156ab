// Turns a CPU fault into records and a verdict.
#include "core/cortex_m.h"
#include "core/kernel.h"
#include "core/session.h"

namespace et_cm33 {
namespace {

constexpr uintptr_t kFaultStatus = 0xE000ED28;
constexpr uintptr_t kHardFaultStatus = 0xE000ED2C;
constexpr uintptr_t kMemManageAddress = 0xE000ED34;
constexpr uintptr_t kBusFaultAddress = 0xE000ED38;
constexpr uint32_t kMemManageAddressValid = 1 << 7;
constexpr uint32_t kBusFaultAddressValid = 1 << 15;
constexpr uint32_t kStackOverflow = 1 << 20;
constexpr uint32_t kFrameNotWritten = 1 << 4 | 1 << 12 | kStackOverflow;

struct ExceptionFrame {
  uint32_t r0, r1, r2, r3, r12, lr, pc, psr;
};

const char* kind_of(uint32_t status) {
  if (status & kStackOverflow) return "StackOverflow";
  if (status & 0xFF) return "MemManage";
  if (status & 0xFF00) return "BusFault";
  return status != 0 ? "UsageFault" : "HardFault";
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void et_cm33_report_fault(ExceptionFrame* stacked) {
  const uint32_t status = system_register(kFaultStatus);
  const bool has_frame = (status & kFrameNotWritten) == 0;
  Line line("fault");
  line.field("kind", kind_of(status));
  if (has_frame) line.word("pc", stacked->pc).word("lr", stacked->lr);
  line.word("sp", reinterpret_cast<uintptr_t>(stacked));
  if (has_frame) line.word("psr", stacked->psr);
  line.word("cfsr", status).word("hfsr", system_register(kHardFaultStatus));
  if (status & kBusFaultAddressValid) {
    line.word("address", system_register(kBusFaultAddress));
  } else if (status & kMemManageAddressValid) {
    line.word("address", system_register(kMemManageAddress));
  }
  add_instruction(line);
  line.send_record();
  if (has_frame) {
    line = Line("registers");
    line.word("r0", stacked->r0).word("r1", stacked->r1).word("r2", stacked->r2);
    line.word("r3", stacked->r3).word("r12", stacked->r12).send_record();
  }
  if constexpr (kHasKernel) {
    const auto* const frame = reinterpret_cast<uint32_t*>(stacked);
    const char* const task = kernel::running_task();
    if (task != nullptr && (frame < __StackLimit || frame > __StackTop)) {
      line = error("freertos");
      line.text("the task ").text(task);
      line.text(status & kStackOverflow ? " overflowed its stack" : " faulted").send_record();
    }
  }
  finish(false);
}

// Reports from below the frame, which leaves the stack intact for a debugger. With too little room
// there, or a wild stack pointer, it starts again from the top.
extern "C" [[gnu::naked]] void HardFault_Handler() {
  asm volatile(R"(
    tst lr, #4
    ite eq
    mrseq r0, msp
    mrsne r0, psp
    movw r1, #:lower16:__StackLimit + 768
    movt r1, #:upper16:__StackLimit + 768
    movw r2, #:lower16:__StackTop
    movt r2, #:upper16:__StackTop
    mov r3, sp
    cmp r3, r1
    it hs
    cmphs r2, r3
    it lo
    movlo sp, r2
    b et_cm33_report_fault
  )");
}

// These escalate to HardFault unless a port or an app enables them.
extern "C" [[gnu::nothrow, gnu::alias("HardFault_Handler")]] void MemManage_Handler();
extern "C" [[gnu::nothrow, gnu::alias("HardFault_Handler")]] void BusFault_Handler();
extern "C" [[gnu::nothrow, gnu::alias("HardFault_Handler")]] void UsageFault_Handler();
extern "C" [[gnu::nothrow, gnu::alias("HardFault_Handler")]] void SecureFault_Handler();

}  // namespace et_cm33
