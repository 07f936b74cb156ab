#include "front_end.h"

#include <math.h>
#include <string.h>

#define WINDOW 256
#define HOP 160
#define PI 3.14159265f

// Where the triangular bands start, peak and end, in FFT bins: even steps in mel, 125 to 3,750 Hz.
static const uint8_t edges[BANDS + 2] = {4,  7,  10, 13, 17, 22, 26, 32,  37,
                                         44, 51, 58, 66, 75, 85, 96, 107, 120};

static int16_t window[WINDOW];
static int filled;
static float history[FRAMES][BANDS];
static int frame_count;

static float cosines[WINDOW];
static float real[WINDOW], imaginary[WINDOW];

static int reversed(int index) {
  int result = 0;
  for (int bit = 1; bit < WINDOW; bit <<= 1) result = result << 1 | ((index & bit) != 0);
  return result;
}

// A radix-2 FFT of the window, under Hann's weights.
static void transform(void) {
  for (int at = 0; at < WINDOW; ++at) {
    real[reversed(at)] = window[at] / 32768.0f * (0.5f - 0.5f * cosines[at]);
    imaginary[at] = 0;
  }
  for (int half = 1; half < WINDOW; half *= 2) {
    for (int offset = 0; offset < half; ++offset) {
      const int angle = offset * (WINDOW / 2 / half);
      const float cosine = cosines[angle], minus_sine = cosines[angle + WINDOW / 4];
      for (int even = offset, odd = offset + half; odd < WINDOW;
           even += 2 * half, odd += 2 * half) {
        const float turned_real = real[odd] * cosine - imaginary[odd] * minus_sine;
        const float turned_imaginary = real[odd] * minus_sine + imaginary[odd] * cosine;
        real[odd] = real[even] - turned_real;
        imaginary[odd] = imaginary[even] - turned_imaginary;
        real[even] += turned_real;
        imaginary[even] += turned_imaginary;
      }
    }
  }
}

static float band_level(int band) {
  const int low = edges[band], peak = edges[band + 1], high = edges[band + 2];
  float energy = 0;
  for (int bin = low + 1; bin < high; ++bin) {
    const float weight =
        bin < peak ? (float)(bin - low) / (peak - low) : (float)(high - bin) / (high - peak);
    energy += weight * (real[bin] * real[bin] + imaginary[bin] * imaginary[bin]);
  }
  return logf(energy + 1e-3f) / 4;
}

bool front_end_add(int16_t sample) {
  window[filled++] = sample;
  if (filled < WINDOW) return false;
  if (frame_count == 0) {
    for (int at = 0; at < WINDOW; ++at) cosines[at] = cosf(2 * PI * at / WINDOW);
  }
  transform();
  memmove(history, history + 1, sizeof history - sizeof *history);
  for (int band = 0; band < BANDS; ++band) history[FRAMES - 1][band] = band_level(band);
  filled = WINDOW - HOP;
  memmove(window, window + HOP, filled * sizeof *window);
  if (frame_count < FRAMES) ++frame_count;
  return frame_count == FRAMES;
}

void front_end_read(float* features) { memcpy(features, history, sizeof history); }
