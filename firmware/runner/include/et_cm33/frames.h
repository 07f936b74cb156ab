// Memory that the host fills with what is too large for a message: `frames` in the layout.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// These bytes of the area, as the host last wrote them. Call it again for each frame, once a
// message has told of that. A range outside the area fails the run.
const void* et_cm33_frame(size_t offset, size_t bytes);

#ifdef __cplusplus
}
#endif
