// Builds a line of text. It needs no console, so a user's own project can link it.
#include "et_cm33/console.h"

namespace et_cm33 {

// Names from a model end up here, and must not be able to start a line of their own.
void Line::put(char character) {
  if (length_ < kCapacity)
    buffer_[length_++] = character >= ' ' && character <= '~' ? character : '?';
}

Line& Line::text(const char* text, size_t limit) {
  for (; limit > 0 && *text != '\0'; --limit) put(*text++);
  return *this;
}

// Not inlined, nor a default argument: either would cost bytes at each of many calls.
[[gnu::noinline]] Line& Line::text(const char* text) { return this->text(text, SIZE_MAX); }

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

Line& Line::field(const char* name, const char* value) { return key(name).text(value); }

Line& Line::count(const char* name, uint32_t value) { return key(name).number(value); }

const char* Line::c_str() {
  buffer_[length_] = '\0';
  return buffer_;
}

}  // namespace et_cm33
