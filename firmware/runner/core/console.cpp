#include "et_cm33/console.h"

#include "core/crc32.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

namespace et_cm33 {
namespace {

uint32_t records_crc;
uint32_t dropped;

}  // namespace

Line::Line(const char* kind, Priority priority) : priority_(priority) {
  text("et-cm33 ").text(kind);
}

// Names from a model end up here, and must not be able to start a line of their own.
void Line::put(char character) {
  if (length_ < kCapacity)
    buffer_[length_++] = character >= ' ' && character <= '~' ? character : '?';
}

Line& Line::text(const char* text, size_t limit) {
  for (; limit > 0 && *text != '\0'; --limit) put(*text++);
  return *this;
}

// Divides in 16-bit steps: a 64-bit division would link 700 bytes of libgcc.
Line& Line::number(uint64_t value) {
  char digits[20];
  size_t count = 0;
  do {
    uint64_t quotient = 0;
    uint32_t remainder = 0;
    for (int step = 0; step < 4; ++step, value <<= 16) {
      remainder = remainder << 16 | static_cast<uint32_t>(value >> 48);
      quotient = quotient << 16 | remainder / 10;
      remainder %= 10;
    }
    digits[count++] = static_cast<char>('0' + remainder);
    value = quotient;
  } while (value != 0);
  while (count > 0) put(digits[--count]);
  return *this;
}

Line& Line::hex(uint32_t value, int digits) {
  while (digits-- > 0) put("0123456789abcdef"[value >> (4 * digits) & 15]);
  return *this;
}

Line& Line::hex_bytes(const uint8_t* bytes, size_t count) {
  while (count-- > 0) hex(*bytes++, 2);
  return *this;
}

Line& Line::key(const char* name) { return text(" ").text(name).text("="); }

Line& Line::sum() {
  key("sum");
  return hex(crc32(buffer_, length_, records_crc));
}

void Line::send() {
  // The host ignores spaces at the end of a line, so they must not count in the sum.
  while (length_ > 0 && buffer_[length_ - 1] == ' ') --length_;
  buffer_[length_] = '\n';
  const size_t length = length_ + 1;
  if (board_console_room() < length + static_cast<size_t>(priority_)) {
    ++dropped;
    return;
  }
  if (priority_ != Priority::kLog) records_crc = crc32(buffer_, length, records_crc);
  board_console_write(buffer_, length);
}

uint32_t dropped_lines() { return dropped; }

}  // namespace et_cm33

void et_cm33_log(const char* text) { et_cm33::Line().text(text).send(); }
