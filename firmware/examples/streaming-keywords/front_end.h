// Turns 8 kHz audio into the log-mel features of its latest 0.64 s. keywords.py computes the same.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FRAMES 32
#define BANDS 16

// True when this sample completes a frame, every 20 ms, once there are enough frames to read.
bool front_end_add(int16_t sample);

// Writes FRAMES rows of BANDS values, the oldest first.
void front_end_read(float* features);
