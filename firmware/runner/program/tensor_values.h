#pragma once

#include "et_cm33/console.h"
#include "et_cm33/model.h"

namespace et_cm33 {

// False for a dtype that has no plain 1.
bool fill_with_ones(const et_cm33_tensor_t& tensor);

// Adds the first few values, for a person to read.
void add_preview(Line& line, const et_cm33_tensor_t& tensor);

}  // namespace et_cm33
