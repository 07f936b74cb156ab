// Sound at 8 kHz: from the microphone on the i.MX 93, and from the host's messages elsewhere.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define AUDIO_BLOCK 256

void audio_start(void);

// Waits for the next samples, and says how many it wrote.
size_t audio_read(int16_t samples[AUDIO_BLOCK]);
