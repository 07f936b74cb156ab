// The seam around ExecuTorch: executorch_engine.cpp is the only file that calls it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "et_cm33/model.h"
#include "model/failure.h"
#include "model/pool.h"

namespace et_cm33::engine {

// It lives in the method pool until the core stops.
using Method = et_cm33_loaded_method;

enum class Side { kInputs, kOutputs };

bool has_operator(const char* name);
bool has_delegate(const char* id);

// Takes the method's planned buffers from `planned`, and all else from the method and scratch
// pools. Inputs and outputs that the model leaves to the caller come from `unplanned`.
// Raises a failure if it cannot.
Method& load(const et_cm33_model_t& model, const char* name, Pool& planned, Pool& unplanned);

// Only tensors count: other inputs are constants of the method. False past the last one.
bool find_tensor(const Method& method, Side side, size_t index, et_cm33_tensor_t& tensor);

// An inference is `start`, then `step` until the next instruction is kNoInstruction.
void start(Method& method);
int32_t next_instruction(Method& method);
Status step(Method& method);

void reset_state(Method& method);

}  // namespace et_cm33::engine
