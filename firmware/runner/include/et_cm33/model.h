// Runs models. An app includes "et_cm33/models/<name>.h", which wraps these for one model.
// All models share their scratch, so never call these from an interrupt handler. An app's FreeRTOS
// tasks take turns by themselves; a project must see to that.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// "forward", or else the first.
#define ET_CM33_MAIN_METHOD 0xFFFFFFFFu

typedef struct {
  const uint8_t* data;
  // The length of the .pte, or of the room that it may fill.
  size_t bytes;
  uint32_t method;
  // A checksum of the inputs and outputs that the caller was compiled for.
  uint32_t interface;
  struct et_cm33_loaded_method* loaded;
} et_cm33_model_t;

typedef struct {
  void* data;
  size_t bytes;
  // ExecuTorch's ScalarType number.
  uint8_t dtype;
} et_cm33_tensor_t;

// Checks the model, starts the NPU if it needs one, and takes its memory. Later calls do nothing.
bool et_cm33_model_load(et_cm33_model_t* model);

// One inference. Inputs and outputs may share memory: write every input before each run, and read
// the outputs before writing the inputs again.
bool et_cm33_model_run(et_cm33_model_t* model);

// Gives the model's state its initial values. It also clears the inputs and outputs.
void et_cm33_model_reset(et_cm33_model_t* model);

// Only tensors count. Until the model is loaded there are none, and `data` is NULL.
size_t et_cm33_model_input_count(const et_cm33_model_t* model);
size_t et_cm33_model_output_count(const et_cm33_model_t* model);
et_cm33_tensor_t et_cm33_model_input(const et_cm33_model_t* model, size_t index);
et_cm33_tensor_t et_cm33_model_output(const et_cm33_model_t* model, size_t index);

// Why the latest load or run that returned false did so.
const char* et_cm33_model_error(void);

// Ends the firmware with that error, as et_cm33_fail does.
__attribute__((noreturn)) void et_cm33_model_fail(void);

#ifdef __cplusplus
}
#endif
