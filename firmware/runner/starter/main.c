// Runs the model once and sends its first output to the host. docs/guide/apps.md turns this into a
// loop.
#include <string.h>

#include "et_cm33/app.h"
#include "et_cm33/messages.h"
#include "et_cm33/models/NAME.h"

#define SEND_TIMEOUT_MS 5000

int app_main(void) {
  if (!NAME_load()) et_cm33_model_fail();

  // Put your own data here. The model's header also has a typed pointer for each tensor.
  for (size_t index = 0; index < et_cm33_model_input_count(&NAME_model); ++index) {
    const et_cm33_tensor_t input = et_cm33_model_input(&NAME_model, index);
    memset(input.data, 0, input.bytes);
  }
  if (!NAME_run()) et_cm33_model_fail();

  const et_cm33_tensor_t output = et_cm33_model_output(&NAME_model, 0);
  bool is_sent = true;
  for (size_t at = 0; is_sent && at < output.bytes; at += ET_CM33_MESSAGE_BYTES) {
    const size_t left = output.bytes - at;
    const size_t bytes = left < ET_CM33_MESSAGE_BYTES ? left : ET_CM33_MESSAGE_BYTES;
    is_sent = et_cm33_send((const char*)output.data + at, bytes, SEND_TIMEOUT_MS);
  }
  et_cm33_check("sent", is_sent);
  return 0;
}
