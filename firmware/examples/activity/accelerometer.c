#include "accelerometer.h"

#include "FreeRTOS.h"
#include "et_cm33/app.h"
#include "fsl_iomuxc.h"
#include "fsl_lpi2c.h"
#include "semphr.h"

#define ADDRESS 0x6A
#define OSCILLATOR_HZ 24000000
#define COUNTS_PER_G 8197.0f

enum {
  FIFO_CTRL1 = 0x07,
  FIFO_CTRL2 = 0x08,
  FIFO_CTRL3 = 0x09,
  FIFO_CTRL4 = 0x0A,
  WHO_AM_I = 0x0F,
  CTRL1_XL = 0x10,
  FIFO_STATUS1 = 0x3A,
  FIFO_DATA_OUT_TAG = 0x78,
};
enum { LSM6DSO = 0x6C, STOP_AT_DEPTH = 0x80, CONTINUOUS = 6, RATE_104_HZ = 4, RANGE_4_G = 8 };

static lpi2c_master_handle_t bus;
static SemaphoreHandle_t transfer_end;
static volatile status_t outcome;

static void end_transfer(LPI2C_Type* base, lpi2c_master_handle_t* handle, status_t status,
                         void* unused) {
  BaseType_t has_woken = pdFALSE;
  outcome = status;
  xSemaphoreGiveFromISR(transfer_end, &has_woken);
  portYIELD_FROM_ISR(has_woken);
}

// Other tasks run meanwhile.
static void transfer(lpi2c_direction_t direction, uint8_t first, void* data, size_t bytes) {
  lpi2c_master_transfer_t request = {.slaveAddress = ADDRESS,
                                     .direction = direction,
                                     .subaddress = first,
                                     .subaddressSize = 1,
                                     .data = data,
                                     .dataSize = bytes};
  if (LPI2C_MasterTransferNonBlocking(LPI2C1, &bus, &request) != kStatus_Success ||
      !xSemaphoreTake(transfer_end, pdMS_TO_TICKS(10)) || outcome != kStatus_Success)
    et_cm33_fail("accelerometer", "it does not answer on LPI2C1");
}

static uint8_t get(uint8_t address) {
  uint8_t value;
  transfer(kLPI2C_Read, address, &value, 1);
  return value;
}

static void set(uint8_t address, uint8_t value) { transfer(kLPI2C_Write, address, &value, 1); }

static void start_bus(void) {
  const uint32_t open_drain = IOMUXC_PAD_DSE(15) | IOMUXC_PAD_OD_MASK;
  IOMUXC_SetPinMux(IOMUXC_PAD_I2C1_SCL__LPI2C1_SCL, 1);
  IOMUXC_SetPinMux(IOMUXC_PAD_I2C1_SDA__LPI2C1_SDA, 1);
  IOMUXC_SetPinConfig(IOMUXC_PAD_I2C1_SCL__LPI2C1_SCL, open_drain);
  IOMUXC_SetPinConfig(IOMUXC_PAD_I2C1_SDA__LPI2C1_SDA, open_drain);
  CLOCK_SetRootClock(kCLOCK_Root_Lpi2c1, &(clock_root_config_t){.mux = 0, .div = 1});
  lpi2c_master_config_t config;
  LPI2C_MasterGetDefaultConfig(&config);
  config.baudRate_Hz = 400000;
  LPI2C_MasterInit(LPI2C1, &config, OSCILLATOR_HZ);
  transfer_end = xSemaphoreCreateBinary();
  NVIC_SetPriority(LPI2C1_IRQn, configMAX_SYSCALL_INTERRUPT_PRIORITY >> (8 - __NVIC_PRIO_BITS));
  LPI2C_MasterTransferCreateHandle(LPI2C1, &bus, end_transfer, NULL);
}

void accelerometer_start(void) {
  start_bus();
  if (get(WHO_AM_I) != LSM6DSO) et_cm33_fail("accelerometer", "it is no LSM6DSO");
  set(FIFO_CTRL1, 32);
  set(FIFO_CTRL2, STOP_AT_DEPTH);
  set(FIFO_CTRL3, RATE_104_HZ);
  set(FIFO_CTRL4, CONTINUOUS);
  set(CTRL1_XL, RATE_104_HZ << 4 | RANGE_4_G);
}

size_t accelerometer_waiting(void) { return get(FIFO_STATUS1); }

void accelerometer_read(float sample[AXES]) {
  struct __attribute__((packed)) {
    uint8_t tag;
    int16_t counts[AXES];
  } entry;
  transfer(kLPI2C_Read, FIFO_DATA_OUT_TAG, &entry, sizeof entry);
  for (int axis = 0; axis < AXES; ++axis) sample[axis] = entry.counts[axis] / COUNTS_PER_G;
}
