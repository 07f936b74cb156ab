#include "et_cm33/frames.h"

#include "config.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

#ifdef ET_CM33_FRAMES_ADDRESS
const void* et_cm33_frame(size_t offset, size_t bytes) {
  if (offset > ET_CM33_FRAMES_BYTES || bytes > ET_CM33_FRAMES_BYTES - offset)
    et_cm33_fail("frames", "the app reads past the end of the area: raise frames in the layout");
  const auto* start = reinterpret_cast<const char*>(ET_CM33_FRAMES_ADDRESS) + offset;
  board_cache_invalidate(start, bytes);
  return start;
}
#endif
