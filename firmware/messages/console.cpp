// Messages over the console's UART. actions/formats/console-messages.ts is the host's side.
#include "et_cm33/console.h"

#include <algorithm>
#include <cstring>

#include "core/crc32.h"
#include "transport.h"

[[gnu::weak]] et_cm33_event_t board_console_event = {ET_CM33_POLLED};

namespace et_cm33::messages {
namespace {

constexpr size_t kBytesPerRecord = 64;
constexpr uint32_t kMagic = 0x534D5445;  // "ETMS"
constexpr uint32_t kSilenceMs = 2000;

// What follows the magic.
struct {
  uint32_t crc32;  // Of the rest.
  uint16_t number;
  uint16_t bytes;
  uint8_t data[ET_CM33_MESSAGE_BYTES];
} frame;
constexpr size_t kHeaderBytes = sizeof frame - sizeof frame.data;

uint32_t taken;
bool has_asked;

// -1 if none comes in time.
int next_byte(const Deadline& deadline) {
  int byte;
  deadline.wait_until(board_console_event, [&byte] { return (byte = board_console_read()) >= 0; });
  return byte;
}

bool read_range(size_t from, size_t to) {
  for (; from < to; ++from) {
    int byte = board_console_read();
    if (byte < 0) byte = next_byte(Deadline(kSilenceMs));
    if (byte < 0) return false;
    reinterpret_cast<uint8_t*>(&frame)[from] = static_cast<uint8_t>(byte);
  }
  return true;
}

bool find_magic(const Deadline& deadline) {
  static uint32_t window;
  for (int byte; (byte = next_byte(deadline)) >= 0;) {
    window = window >> 8 | static_cast<uint32_t>(byte) << 24;
    if (window == kMagic) return true;
  }
  return false;
}

bool read_frame() {
  return read_range(0, kHeaderBytes) && frame.bytes > 0 && frame.bytes <= sizeof frame.data &&
         read_range(kHeaderBytes, kHeaderBytes + frame.bytes) &&
         frame.crc32 == crc32(&frame.number, kHeaderBytes - sizeof frame.crc32 + frame.bytes);
}

}  // namespace

extern "C" bool et_cm33_send(const void* data, size_t bytes, uint32_t) {
  prepare_to_send(bytes);
  const Lock lock(Shared::kConsole);
  for (size_t sent = 0; sent < bytes; sent += kBytesPerRecord) {
    const size_t part = std::min(kBytesPerRecord, bytes - sent);
    Line line("message");
    line.count("left", bytes - sent - part).text(": ");
    line.hex_bytes(static_cast<const uint8_t*>(data) + sent, part).send_record();
  }
  return true;
}

// A UART has no flow control, so the host sends one message each time that it is asked. A damaged
// one is asked for again, and a repeat of an earlier one is passed over.
extern "C" size_t et_cm33_receive(void* buffer, size_t capacity, uint32_t timeout_ms) {
  const Deadline deadline(timeout_ms);
  const Lock lock(Shared::kMessages);
  do {
    if (!has_asked) Line("listening").count("next", taken).send_record();
    has_asked = true;
    if (!find_magic(deadline)) return 0;
    has_asked = read_frame();
  } while (!has_asked || frame.number != static_cast<uint16_t>(taken));
  has_asked = false;
  ++taken;
  require_room(frame.bytes, capacity);
  std::memcpy(buffer, frame.data, frame.bytes);
  return frame.bytes;
}

}  // namespace et_cm33::messages
