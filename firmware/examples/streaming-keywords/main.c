// An always-on keyword spotter: each word that it hears goes to the host.
#include <string.h>

#include "audio.h"
#include "et_cm33/app.h"
#include "et_cm33/messages.h"
#include "et_cm33/models/keywords.h"
#include "front_end.h"

#define FRAMES_PER_INFERENCE 4
#define SMOOTHING 0.5f
#define HEARD_ABOVE 0.8f
#define OVER_BELOW 0.3f

// The model's first class is everything else.
static const char* const words[KEYWORDS_OUTPUT_SIZE] = {NULL, "yeah\n", "no\n"};
_Static_assert(KEYWORDS_INPUT_SIZE == FRAMES * BANDS, "The model expects another front end");

static void listen(void) {
  static float scores[KEYWORDS_OUTPUT_SIZE];
  static bool is_heard[KEYWORDS_OUTPUT_SIZE];
  front_end_read(keywords_input());
  if (!keywords_run()) et_cm33_model_fail();
  for (int word = 1; word < KEYWORDS_OUTPUT_SIZE; ++word) {
    scores[word] += SMOOTHING * (keywords_output()[word] - scores[word]);
    const bool was_heard = is_heard[word];
    is_heard[word] = scores[word] > (was_heard ? OVER_BELOW : HEARD_ABOVE);
    if (is_heard[word] && !was_heard) et_cm33_send(words[word], strlen(words[word]), 100);
  }
}

int app_main(void) {
  if (!keywords_load()) et_cm33_model_fail();
  audio_start();
  et_cm33_log("Listening.");
  for (unsigned frames = 0;;) {
    int16_t samples[AUDIO_BLOCK];
    const size_t count = audio_read(samples);
    for (size_t at = 0; at < count; ++at) {
      if (front_end_add(samples[at]) && ++frames % FRAMES_PER_INFERENCE == 0) listen();
    }
  }
}
