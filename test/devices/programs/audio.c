#include "devices.h"

#define PDM(offset) REG(0x44520000 + (offset))
#define SAI(offset) REG(0x42660000 + (offset))
#define BLOCK 160
#ifndef BUSY
#define BUSY 0
#endif

static volatile int32_t block[BLOCK];

// At 16 kHz, with a watermark of 4.
static void start_microphones(uint32_t control) {
  start_audio_pll();
  ROOT(79) = 1 << 8 | (2 - 1);
  PDM(0x04) = 96;
  PDM(0x10) = 4;
  PDM(0x00) = 1 << 29 | control;
}

// Hears three blocks through eDMA, which stands still for BUSY microseconds after each.
void blocks(void) {
  const uint32_t start = microseconds();
  start_microphones(1 << 24 | 1);
  for (int round = 0; round < 3; ++round) {
    REG(DMA3(29)) = 1 << 30;
    install(DMA3(29), &(Descriptor){0x44520024, 0, 0x202, 16, 0, FOR_DMA(block), 4, BLOCK / 4, 0,
                                    0x0A, BLOCK / 4});
    REG(DMA3(29)) = 1;
    sleep_until(124);
    REG(DMA3(29) + 8) = 1;
    say("ms", (microseconds() - start) / 1000);
    say("first", block[0] >> 16);
    say("last", block[BLOCK - 1] >> 16);
    wait(BUSY);
  }
}

// The tenth to the twelfth millisecond of microphones 0 and 1, by interrupt.
void stereo(void) {
  start_microphones(2 << 24 | 3);
  for (int round = 0; round < 48; ++round) {
    sleep_until(202);
    for (int index = 0; index < 4; ++index) {
      const int32_t left = PDM(0x24), right = PDM(0x28);
      if (round >= 40) say("l", left >> 16), say("r", right >> 16);
    }
    PDM(0x08) = 3;
  }
  say("errors", PDM(0x14));
}

// Stereo words of 16 bits at 16 kHz. The receiver follows the transmitter's clock.
void codec(void) {
  start_audio_pll();
  ROOT(56) = 1 << 8 | (32 - 1);
  SAI(0x10) = 1 << 26 | 1 << 24 | (12 - 1);
  SAI(0x90) = 1 << 30;
  for (int side = 0; side <= 0x80; side += 0x80) {
    SAI(side + 0x14) = 1 << 16;
    SAI(side + 0x18) = 1 << 16 | 1 << 4;
    SAI(side + 0x1C) = 15 << 24 | 15 << 16 | 15 << 8;
  }
  for (int word = 0; word < 64; ++word) SAI(0x20) = word;
  REG(DMA4(2) + 0x14) = 61;
  install(DMA4(2),
          &(Descriptor){0x426600A0, 0, 0x202, 4, 0, FOR_DMA(block), 4, BLOCK, 0, 0x0A, BLOCK});
  REG(DMA4(2)) = 1;
  SAI(0x88) = 1u << 31 | 1;
  const uint32_t start = microseconds();
  SAI(0x08) = 1u << 31 | 1 << 9;
  sleep_until(171);
  say("empty", (microseconds() - start + 5) / 10 * 10);
  sleep_until(129);
  say("underrun", SAI(0x08) >> 18 & 1);
  for (int index = BLOCK - 2; index < BLOCK; ++index) say("v", (int16_t)block[index]);
  wait(BUSY);
  SAI(0xA0);
}
