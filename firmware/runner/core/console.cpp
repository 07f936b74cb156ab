#include "et_cm33/console.h"

#include <cstring>

#include "core/crc32.h"
#include "core/kernel.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

namespace et_cm33 {
namespace {

constexpr char kPrefix[] = "et-cm33 ";

uint32_t records_crc;
uint32_t dropped;
bool is_mid_line;
// Once a log has been dropped, a shorter one that follows would mislead.
bool logs_are_dropped;
uint8_t prefix_matched;

bool write(const char* text, size_t length, Priority priority) {
  if (board_console_room() < length + static_cast<size_t>(priority)) return false;
  board_console_write(text, length);
  is_mid_line = text[length - 1] != '\n';
  return true;
}

void write_log_piece(const char* text, size_t length) {
  if (length == 0) return;
  logs_are_dropped = logs_are_dropped || !write(text, length, Priority::kLog);
  if (logs_are_dropped && text[length - 1] == '\n') ++dropped;
}

void write_escaped(const char* text, size_t length) {
  const char* piece = text;
  for (const char* const end = text + length; text < end; ++text) {
    prefix_matched = *text == kPrefix[prefix_matched] ? prefix_matched + 1 : *text == kPrefix[0];
    const bool ends_prefix = prefix_matched == sizeof kPrefix - 1;
    if (!ends_prefix && *text != '\n' && *text != '\0') continue;
    // A zero would end the text of a trace.
    write_log_piece(piece, text - piece + (*text != '\0'));
    // The prefix's space is written twice, which no record has.
    piece = ends_prefix ? text : text + 1;
    prefix_matched = 0;
  }
  write_log_piece(piece, text - piece);
}

}  // namespace

void write_log(const char* text, size_t length) {
  const Lock lock(Shared::kConsole);
  for (const char* const end = text + length; text < end; ++text) {
    const char* const line = text;
    while (text + 1 < end && *text != '\n') ++text;
    if (!is_mid_line) et_cm33_report_usage();
    write_escaped(line, text + 1 - line);
  }
}

Line::Line(const char* kind, Priority priority) : priority_(priority) { text(kPrefix).text(kind); }

Line& Line::sum() {
  key("sum");
  return hex(crc32(buffer_, length_, records_crc));
}

size_t Line::end() {
  // The host ignores spaces at the end of a line, so they must not count in the sum.
  while (length_ > 0 && buffer_[length_ - 1] == ' ') --length_;
  buffer_[length_] = '\n';
  if (is_mid_line) {
    write("\n", 1, Priority::kVerdict);
    prefix_matched = 0;
  }
  return length_ + 1;
}

void Line::send() {
  const Lock lock(Shared::kConsole);
  priority_ == Priority::kLog ? write_escaped(buffer_, end()) : send_record();
}

void Line::send_record() {
  const Lock lock(Shared::kConsole);
  const size_t length = end();
  if (write(buffer_, length, priority_)) {
    records_crc = crc32(buffer_, length, records_crc);
  } else {
    ++dropped;
  }
}

uint32_t dropped_lines() { return dropped; }

}  // namespace et_cm33

void et_cm33_log(const char* text) {
  const et_cm33::Lock lock(et_cm33::Shared::kConsole);
  et_cm33::write_log(text, std::strlen(text));
  et_cm33::write_log("\n", 1);
}
