// Tells Linux when the wearer starts to stand, walk or run. A timer wakes one task to empty the
// accelerometer's FIFO, and a less urgent task runs the model.
#include <string.h>

#include "FreeRTOS.h"
#include "accelerometer.h"
#include "et_cm33/app.h"
#include "et_cm33/messages.h"
#include "et_cm33/models/activity.h"
#include "fsl_lpit.h"
#include "queue.h"
#include "task.h"

#define WINDOW ACTIVITY_INPUT_DIM_2
#define HOP (WINDOW / 4)
#define LOOKS_PER_SECOND 10

static const char* const names[ACTIVITY_OUTPUT_SIZE] = {"still\n", "walking\n", "running\n"};

static TaskHandle_t sampler;
static QueueHandle_t samples;

void LPIT1_IRQHandler(void) {
  BaseType_t has_woken = pdFALSE;
  LPIT_ClearStatusFlags(LPIT1, kLPIT_Channel0TimerFlag);
  vTaskNotifyGiveFromISR(sampler, &has_woken);
  portYIELD_FROM_ISR(has_woken);
}

static void start_timer(void) {
  LPIT_Init(LPIT1, &(lpit_config_t){.enableRunInDoze = true});
  LPIT_SetupChannel(LPIT1, kLPIT_Chnl_0, &(lpit_chnl_params_t){.timerMode = kLPIT_PeriodicCounter});
  LPIT_SetTimerPeriod(LPIT1, kLPIT_Chnl_0, CLOCK_GetIpFreq(kCLOCK_Root_BusAon) / LOOKS_PER_SECOND);
  LPIT_EnableInterrupts(LPIT1, kLPIT_Channel0TimerInterruptEnable);
  NVIC_SetPriority(LPIT1_IRQn, configMAX_SYSCALL_INTERRUPT_PRIORITY >> (8 - __NVIC_PRIO_BITS));
  EnableIRQ(LPIT1_IRQn);
  LPIT_StartTimer(LPIT1, kLPIT_Chnl_0);
}

static void sample(void* unused) {
  accelerometer_start();
  start_timer();
  for (;;) {
    ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
    for (size_t left = accelerometer_waiting(); left > 0; --left) {
      float values[AXES];
      accelerometer_read(values);
      xQueueSend(samples, values, portMAX_DELAY);
    }
  }
}

static int likeliest(const float* scores) {
  int best = 0;
  for (int each = 1; each < ACTIVITY_OUTPUT_SIZE; ++each) {
    if (scores[each] > scores[best]) best = each;
  }
  return best;
}

static void classify(void* unused) {
  static float window[WINDOW][AXES];
  _Static_assert(sizeof window == ACTIVITY_INPUT_BYTES, "The model expects another window");
  int last = -1, told = -1;
  for (int filled = 0;; filled = WINDOW - HOP) {
    while (filled < WINDOW) xQueueReceive(samples, window[filled++], portMAX_DELAY);
    memcpy(activity_input(), window, sizeof window);
    memmove(window, window + HOP, sizeof window - HOP * sizeof *window);
    if (!activity_run()) et_cm33_model_fail();
    // A window that spans a change may look like anything, so two must agree.
    const int now = likeliest(activity_output());
    if (now == last && now != told && et_cm33_send(names[now], strlen(names[now]), 100)) told = now;
    last = now;
  }
}

int app_main(void) {
  if (!activity_load()) et_cm33_model_fail();
  samples = xQueueCreate(HOP, sizeof(float[AXES]));
  xTaskCreate(sample, "sample", 256, NULL, 2, &sampler);
  xTaskCreate(classify, "classify", 768, NULL, 1, NULL);
  vTaskStartScheduler();
  return 1;
}
