// Reset and the core's own vectors, for a port with no SDK. The core stays in the secure state.
#include <stdint.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88)
#define FPU_FULL_ACCESS (0xFu << 20)

extern uint32_t __etext[], __data_start__[], __data_end__[], __bss_start__[], __bss_end__[];
extern uint32_t __StackTop[];

void __libc_init_array(void);
int main(void);
void HardFault_Handler(void);
void SysTick_Handler(void);

void Reset_Handler(void) {
  COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
  __asm volatile("dsb; isb");
  const uint32_t* initial = __etext;
  for (uint32_t* word = __data_start__; word < __data_end__; ++word) *word = *initial++;
  for (uint32_t* word = __bss_start__; word < __bss_end__; ++word) *word = 0;
  __libc_init_array();
  main();
}

// An app may define these. Without one, the exception is reported as a fault.
__attribute__((naked)) static void unexpected(void) { __asm volatile("b HardFault_Handler"); }
__attribute__((weak, alias("unexpected"))) void NMI_Handler(void);
__attribute__((weak, alias("unexpected"))) void SVC_Handler(void);
__attribute__((weak, alias("unexpected"))) void PendSV_Handler(void);

__attribute__((used, section(".isr_vector"))) const struct {
  uint32_t* stack;
  void (*handlers[15])(void);
} __isr_vector = {
    __StackTop,
    {
        Reset_Handler,
        NMI_Handler,
        [2 ... 6] = HardFault_Handler,
        [10] = SVC_Handler,
        [13] = PendSV_Handler,
        SysTick_Handler,
    },
};
