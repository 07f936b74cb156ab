#include "core/crc32.h"

#include <array>

namespace et_cm33 {
namespace {

// Four bits at a time: 64 bytes of table, where eight bits would take 1 KiB.
constexpr auto kTable = [] {
  std::array<uint32_t, 16> table{};
  for (uint32_t index = 0; index < table.size(); ++index) {
    uint32_t value = index;
    for (int bit = 0; bit < 4; ++bit) value = (value >> 1) ^ (value & 1 ? 0xEDB88320 : 0);
    table[index] = value;
  }
  return table;
}();

}  // namespace

uint32_t crc32(const void* data, size_t bytes, uint32_t crc) {
  crc = ~crc;
  for (auto* next = static_cast<const uint8_t*>(data); bytes > 0; --bytes) {
    crc ^= *next++;
    crc = (crc >> 4) ^ kTable[crc & 15];
    crc = (crc >> 4) ^ kTable[crc & 15];
  }
  return ~crc;
}

}  // namespace et_cm33
