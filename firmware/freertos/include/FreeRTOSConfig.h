// FreeRTOS's settings: the app's own, if it has any, and then what is still missing.
#pragma once

#ifndef __ASSEMBLER__
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
extern uint32_t SystemCoreClock;
__attribute__((noreturn)) void et_cm33_kernel_assert(const char* file, int line);
void et_cm33_task_created(const char* name, const void* bottom, const void* top);
void et_cm33_task_deleted(const void* bottom);
void et_cm33_skip_ticks(uint32_t ticks);
#ifdef __cplusplus
}
#endif
#endif

#ifdef ET_CM33_FREERTOS_CONFIG
#include ET_CM33_FREERTOS_CONFIG
#else
#define configUSE_COUNTING_SEMAPHORES 1
#define configSUPPORT_STATIC_ALLOCATION 1
#define configKERNEL_PROVIDED_STATIC_MEMORY 1
#define configUSE_TIMERS 1
#define configTIMER_TASK_PRIORITY (configMAX_PRIORITIES - 1)
#define configTIMER_QUEUE_LENGTH 10
#define configTIMER_TASK_STACK_DEPTH (2 * configMINIMAL_STACK_SIZE)
#define configUSE_MALLOC_FAILED_HOOK 1
#define configUSE_TRACE_FACILITY 1
#define INCLUDE_eTaskGetState 1
#define INCLUDE_uxTaskPriorityGet 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_vTaskPrioritySet 1
#define INCLUDE_xTaskAbortDelay 1
#define INCLUDE_xTaskDelayUntil 1
#define INCLUDE_xTaskGetHandle 1
#define INCLUDE_xTimerPendFunctionCall 1
#endif

// The kernel has no default for these.
#ifndef configCPU_CLOCK_HZ
#define configCPU_CLOCK_HZ SystemCoreClock
#endif
#ifndef configTICK_RATE_HZ
#define configTICK_RATE_HZ 1000
#endif
#if !defined(configUSE_16_BIT_TICKS) && !defined(configTICK_TYPE_WIDTH_IN_BITS)
#define configUSE_16_BIT_TICKS 0
#endif
#ifndef configUSE_PREEMPTION
#define configUSE_PREEMPTION 1
#endif
#ifndef configMAX_PRIORITIES
#define configMAX_PRIORITIES 8
#endif
#ifndef configMINIMAL_STACK_SIZE
#define configMINIMAL_STACK_SIZE 256
#endif
#ifndef configTOTAL_HEAP_SIZE
#define configTOTAL_HEAP_SIZE (24 * 1024)
#endif
#ifndef configUSE_IDLE_HOOK
#define configUSE_IDLE_HOOK 1
#endif
#ifndef configUSE_TICK_HOOK
#define configUSE_TICK_HOOK 0
#endif
// Level 2 of 8, as in NXP's examples.
#ifndef configMAX_SYSCALL_INTERRUPT_PRIORITY
#define configMAX_SYSCALL_INTERRUPT_PRIORITY 0x40
#endif
#ifndef configENABLE_FPU
#ifdef __ARM_FP
#define configENABLE_FPU 1
#else
#define configENABLE_FPU 0
#endif
#endif
#ifndef configENABLE_MPU
#define configENABLE_MPU 0
#endif
#ifndef configENABLE_TRUSTZONE
#define configENABLE_TRUSTZONE 0
#endif
#ifndef configRUN_FREERTOS_SECURE_ONLY
#define configRUN_FREERTOS_SECURE_ONLY 1
#endif
#ifndef configASSERT
#define configASSERT(holds) ((holds) ? (void)0 : et_cm33_kernel_assert(__FILE_NAME__, __LINE__))
#endif

#if configENABLE_MPU || configENABLE_TRUSTZONE
#error "An app's FreeRTOS runs without the MPU and TrustZone. Set both to 0, or build a project."
#endif

// The waits, the locks and the measuring of stacks need these, whatever the app says.
#undef configUSE_MUTEXES
#define configUSE_MUTEXES 1
#undef configUSE_RECURSIVE_MUTEXES
#define configUSE_RECURSIVE_MUTEXES 1
#undef configRECORD_STACK_HIGH_ADDRESS
#define configRECORD_STACK_HIGH_ADDRESS 1
#undef INCLUDE_uxTaskGetStackHighWaterMark
#define INCLUDE_uxTaskGetStackHighWaterMark 1
#undef INCLUDE_vTaskDelay
#define INCLUDE_vTaskDelay 1
#undef INCLUDE_vTaskSuspend
#define INCLUDE_vTaskSuspend 1
#undef INCLUDE_xTaskGetIdleTaskHandle
#define INCLUDE_xTaskGetIdleTaskHandle 1
#undef INCLUDE_xTaskGetSchedulerState
#define INCLUDE_xTaskGetSchedulerState 1

// A port's hooks, which leave the trace macros to tracing tools.
#define portSETUP_TCB(task) \
  et_cm33_task_created((task)->pcTaskName, (task)->pxStack, (task)->pxEndOfStack + 1)
#define portCLEAN_UP_TCB(task) et_cm33_task_deleted((task)->pxStack)
#ifndef traceINCREASE_TICK_COUNT
#define traceINCREASE_TICK_COUNT(ticks) et_cm33_skip_ticks(ticks)
#endif
