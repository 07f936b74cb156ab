// Console lines without printf. docs/internals/runner.md lists the records.
#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33 {

// The room that a line must leave in a console that can fill up, for the lines that matter more.
enum class Priority : uint16_t { kLog = 1280, kDetail = 896, kVital = 160, kVerdict = 0 };

class Line {
 public:
  // A log line.
  Line() = default;
  // A record.
  explicit Line(const char* kind, Priority priority = Priority::kVital);

  Line& text(const char* text);
  Line& text(const char* text, size_t limit);
  Line& number(uint64_t value);
  Line& hex(uint32_t value, int digits = 8);
  Line& hex_bytes(const uint8_t* bytes, size_t count);

  Line& key(const char* name);
  Line& field(const char* name, const char* value);
  Line& count(const char* name, uint32_t value);
  Line& word(const char* name, uint32_t value) { return key(name).text("0x").hex(value); }
  // Adds the checksum of every record so far, this one included.
  Line& sum();

  // Unlike an app's text, it reports no usage first: libraries log from the depths of the stack.
  void send();
  // For a line that is known to be a record.
  void send_record();
  const char* c_str();

 private:
  void put(char character);
  // Adds the newline, and returns the length.
  size_t end();

  static constexpr size_t kCapacity = 159;
  char buffer_[kCapacity + 1];
  uint8_t length_ = 0;
  Priority priority_ = Priority::kLog;
};

// Prints an app's text as it is, except that nothing in it can pass for a record.
void write_log(const char* text, size_t length);

// How many lines did not fit in the console.
uint32_t dropped_lines();

}  // namespace et_cm33
