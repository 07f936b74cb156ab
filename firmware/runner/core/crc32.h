#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33 {

// zlib's CRC-32. Pass an earlier result as `crc` to continue it.
uint32_t crc32(const void* data, size_t bytes, uint32_t crc = 0);

}  // namespace et_cm33
