// The seam around ExecuTorch: executorch_engine.cpp is the only file that calls it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/pool.h"
#include "model/tensor.h"

namespace et_cm33::engine {

// ExecuTorch's error code; 0 is success.
using Status = uint32_t;

bool has_operator(const char* name);
bool has_delegate(const char* id);

Status load_program(const uint8_t* model, size_t bytes);

// Takes the method's planned buffers from `planned`, and all else from the method and scratch
// pools. Inputs and outputs that the model leaves to the caller come from `unplanned`.
Status load_method(const char* name, Pool& planned, Pool& unplanned);

// Only the inputs that are tensors: the others are constants of the method.
size_t input_count();
Tensor input(size_t index);

Status execute();

// Likewise only tensors.
size_t output_count();
Tensor output(size_t index);

}  // namespace et_cm33::engine
