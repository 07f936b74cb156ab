// The LSM6DSO of the i.MX 93 EVK, on LPI2C1. Call these from one task.
#pragma once

#include <stddef.h>

#define AXES 3

// From now on it measures 104 times a second, into a FIFO of 32 samples.
void accelerometer_start(void);

// How many samples wait in the FIFO.
size_t accelerometer_waiting(void);

// Takes the oldest, in g.
void accelerometer_read(float sample[AXES]);
