// For a board with no microphone: the host sends a WAV file of 16-bit samples.
#ifndef CPU_MIMX9352DVVXM_cm33
#include <string.h>

#include "audio.h"
#include "et_cm33/messages.h"

#define WAV_HEADER_BYTES 44

void audio_start(void) {}

size_t audio_read(int16_t samples[AUDIO_BLOCK]) {
  const size_t bytes = et_cm33_receive(samples, AUDIO_BLOCK * sizeof *samples, ET_CM33_FOREVER);
  if (bytes >= WAV_HEADER_BYTES && memcmp(samples, "RIFF", 4) == 0)
    memset(samples, 0, WAV_HEADER_BYTES);
  return bytes / sizeof *samples;
}
#endif
