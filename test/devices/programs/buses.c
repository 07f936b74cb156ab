#include "devices.h"

#define SPI(offset) REG(0x42550000 + (offset))
enum { kLpi2c1 = 0x44340000, kLpi2c2 = 0x44350000 };
enum { kReceive = 0x100, kStop = 0x200, kStart = 0x400, kStopped = 1 << 9, kNack = 1 << 10 };

static uint32_t bus;
static uint8_t bytes[32];

static void open_i2c(uint32_t base) {
  bus = base;
  REG(bus + 0x48) = 28 << 8 | 28;  // 400 kHz
  REG(bus + 0x10) = 1;
}

static int finish(void) {
  UNTIL(REG(bus + 0x14) & kStopped);
  const uint32_t status = REG(bus + 0x14);
  REG(bus + 0x14) = status;
  return !(status & kNack);
}

static int write(uint32_t device, uint32_t address, uint32_t value) {
  REG(bus + 0x60) = kStart | device << 1;
  REG(bus + 0x60) = address;
  REG(bus + 0x60) = value;
  REG(bus + 0x60) = kStop;
  return finish();
}

static uint32_t read(uint32_t device, uint32_t address, uint32_t count) {
  REG(bus + 0x60) = kStart | device << 1;
  REG(bus + 0x60) = address;
  REG(bus + 0x60) = kStart | device << 1 | 1;
  REG(bus + 0x60) = kReceive | (count - 1);
  REG(bus + 0x60) = kStop;
  REG(bus + 0x18) = 2;
  for (uint32_t index = 0; index < count; ++index) {
    sleep_until(bus == kLpi2c1 ? 13 : 14);
    bytes[index] = REG(bus + 0x70);
  }
  finish();
  return bytes[0];
}

static void say_values(uint32_t count) {
  for (uint32_t index = 0; index < count; ++index)
    say("v", (int16_t)(bytes[2 * index] | bytes[2 * index + 1] << 8));
}

void registers(void) {
  REG(kLpi2c2 + 0x110) = 1;
  open_i2c(kLpi2c2);
  say("expander", write(0x34, 0x27, 5) ? read(0x34, 0x27, 1) : -1);
  open_i2c(kLpi2c1);
  say("absent", write(0x6B, 0, 0));
  const uint32_t start = microseconds();
  write(0x6A, 0x12, 0x45);
  say("bits", (microseconds() - start + 1) * 2 / 5);
  say("cleared", read(0x6A, 0x12, 1));
  say("id", read(0x6A, 0x0F, 1));
}

// Waits for good unless a device at ADDRESS is an LSM6DSO.
#ifdef ADDRESS
void identify(void) {
  open_i2c(kLpi2c1);
  if (!write(ADDRESS, 0x12, 1) || read(ADDRESS, 0x0F, 1) != 0x6C) UNTIL(0);
  say("z", read(ADDRESS, 0x2D, 1) << 8);
}
#endif

// Takes two samples at each interrupt of the sensor, and is busy for BUSY microseconds after that.
void sensor(void) {
  open_i2c(kLpi2c1);
  REG(0x43810080 + 4 * 5) = 12 << 16;
  wait(50000);
  say("off", read(0x6A, 0x3A, 1));
  write(0x6A, 0x10, 0x40);
  for (int round = 0; round < 2; ++round) {
    REG(0x43810120) = 1 << 5;
    sleep_until(57);
    say("ready", read(0x6A, 0x1E, 1));
    say("waiting", read(0x6A, 0x3A, 1));
    say("overrun", read(0x6A, 0x3B, 1));
    read(0x6A, 0x28, 8);
    say_values(4);
#ifdef BUSY
    wait(BUSY);
#endif
  }
}

void tagged(void) {
  open_i2c(kLpi2c1);
  write(0x6A, 0x10, 0x40);
  UNTIL(!(REG(0x43810050) & 1 << 5));
  say("ms", microseconds() / 1000);
  read(0x6A, 0x27, 10);
  for (int at = 0; at < 10; at += 5) say("tag", bytes[at]), say("x", bytes[at + 1]);
}

static uint32_t exchange(uint32_t word) {
  SPI(0x64) = word;
  sleep_until(65);
  return SPI(0x74);
}

void spi(void) {
  SPI(0x24) = 1;
  SPI(0x40) = 24 - 2;  // 1 MHz
  SPI(0x18) = 2;
  SPI(0x10) = 1;
  // Frames of 16 bits on PCS1.
  SPI(0x60) = 1 << 24 | 15;
  const uint32_t start = microseconds();
  exchange(0x2007);
  say("us", (microseconds() - start) & ~1);
  say("written", exchange(0xA000));
  // Bytes, with the select held.
  SPI(0x60) = 1 << 24 | 1 << 21 | 7;
  exchange(0x8F);
  say("id", exchange(0));
  say("next", exchange(0));
  // Another device, selected by a pin.
  SPI(0x60) = 7;
  REG(0x43810054) = 1 << 8;
  exchange(0x8F);
  say("other", exchange(0));
  REG(0x43810044) = 1 << 8;
  say("nobody", exchange(0));
  // As LPSPI_Deinit does: a reset while it is on.
  SPI(0x10) |= 2;
}

void i2c_target(void) {
  REG(kLpi2c2 + 0x110) = 1;
  UNTIL(REG(kLpi2c2 + 0x114));
}
