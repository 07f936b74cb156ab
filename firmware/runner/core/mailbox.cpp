#include "core/mailbox.h"

#include <algorithm>
#include <cstring>

#include "config.h"
#include "core/crc32.h"
#include "core/session.h"
#include "et_cm33/app.h"
#include "et_cm33/board.h"

namespace et_cm33::mailbox {
namespace {

constexpr size_t kCapacity = ET_CM33_MAILBOX_BYTES;
constexpr size_t kSummedFrom = offsetof(Header, run_id);
constexpr size_t kBytesPerRecord = 64;

#ifdef ET_CM33_MAILBOX_ADDRESS
constexpr bool kIsSerial = false;
uint8_t* const memory = reinterpret_cast<uint8_t*>(ET_CM33_MAILBOX_ADDRESS);
#else
constexpr bool kIsSerial = true;
[[gnu::section(".bss.et_cm33_mailbox")]] alignas(
    kAlignment) uint8_t memory[std::max(kCapacity, sizeof(Header))];
#endif

Header accepted;
bool has_request;
uint32_t served;
// Where in the mailbox the request lies. The other offsets count from there.
size_t slot;
size_t read_offset;
size_t write_offset;
uint32_t output_count;

uint8_t* message() { return memory + slot; }

Header& header() { return *reinterpret_cast<Header*>(message()); }

constexpr size_t padded(size_t bytes) { return (bytes + kAlignment - 1) & ~(kAlignment - 1); }

uint32_t checksum() { return crc32(message() + kSummedFrom, header().bytes - kSummedFrom); }

[[noreturn]] void fail_damaged() { fail("request", "the request is damaged"); }

// Not inlined, so that its line is off the stack before the verdict's is built.
[[gnu::noinline]] void report_too_small(const char* stage, size_t room) {
  error(stage).text("the mailbox holds ").number(room).text(" bytes, too few").send_record();
}

[[noreturn]] void fail_too_small(const char* stage, size_t room) {
  report_too_small(stage, room);
  finish(false);
}

void announce_ready() { Line("ready").count("served", served).send_record(); }

void check_header() {
  const Header& request = header();
  if (request.version != kVersion) fail("request", "the request has another version");
  if (request.bytes < sizeof(Header)) fail_damaged();
  if (request.bytes > kCapacity - slot) fail_too_small("request", kCapacity - slot);
  const bool leaves_room = !kIsSerial && request.next <= kCapacity - slot - sizeof(Header);
  const bool follows = request.next >= request.bytes && request.next % kAlignment == 0;
  if (request.next != 0 && !(leaves_room && follows)) fail_damaged();
}

#ifdef ET_CM33_MAILBOX_ADDRESS
bool fetch() {
  const bool awaits_batch = served > 0 && slot == 0;
  if (awaits_batch) announce_ready();
  const volatile uint32_t& magic = header().magic;
  do board_cache_invalidate(message(), sizeof(Header));
  while (awaits_batch && magic != kRequestMagic);
  if (magic != kRequestMagic) return false;
  // A later start, perhaps by hand and with another model, must not find this request.
  header().magic = 0;
  board_cache_clean(message(), sizeof(Header));
  check_header();
  board_cache_invalidate(message(), header().bytes);
  return true;
}
#else
constexpr uint32_t kWaitSeconds = 3;

uint64_t deadline() { return et_cm33_cycles() + uint64_t{kWaitSeconds} * board_cpu_hz(); }

int read_before(uint64_t deadline) {
  int byte;
  while ((byte = board_console_read()) < 0 && et_cm33_cycles() < deadline) {
  }
  return byte;
}

void read_range(size_t from, size_t to) {
  for (; from < to; ++from) {
    const int byte = read_before(deadline());
    if (byte < 0) fail("request", "the request was cut short");
    memory[from] = static_cast<uint8_t>(byte);
  }
}

bool fetch() {
  announce_ready();
  // A host that has promised another request may take its time.
  const uint64_t end = served == 0 ? deadline() : UINT64_MAX;
  for (uint32_t window = 0; window != kRequestMagic;) {
    const int byte = read_before(end);
    // Endless noise must not keep the firmware waiting.
    if (byte < 0 || et_cm33_cycles() > end) return false;
    window = window >> 8 | static_cast<uint32_t>(byte) << 24;
  }
  read_range(sizeof(Header::magic), sizeof(Header));
  check_header();
  read_range(sizeof(Header), header().bytes);
  return true;
}
#endif

void print_reply() {
  for (size_t offset = 0; offset < write_offset; offset += kBytesPerRecord) {
    const size_t bytes = std::min(kBytesPerRecord, write_offset - offset);
    Line("data", Priority::kDetail).text(": ").hex_bytes(message() + offset, bytes).send_record();
  }
}

bool take_request() {
  if (!fetch()) return false;
  if (checksum() != header().crc32) fail("request", "the request does not match its checksum");
  if (has_request && std::memcmp(header().run_id, accepted.run_id, sizeof accepted.run_id) != 0) {
    fail("request", "the request belongs to another run");
  }
  accepted = header();
  read_offset = write_offset = sizeof(Header);
  output_count = 0;
  return true;
}

void write_reply() {
  header().magic = kReplyMagic;
  header().bytes = write_offset;
  header().tensor_count = output_count;
  header().crc32 = checksum();
  board_cache_clean(message(), write_offset);
  if (kIsSerial || (accepted.flags & kReplyOnConsole)) print_reply();
  ++served;
}

}  // namespace

void receive() { has_request = kCapacity > 0 && take_request(); }

const Header* request() { return has_request ? &accepted : nullptr; }

const uint8_t* next_input(size_t& bytes) {
  const size_t start = read_offset + sizeof(TensorHeader);
  if (start <= accepted.bytes)
    bytes = reinterpret_cast<TensorHeader*>(message() + read_offset)->bytes;
  if (start > accepted.bytes || bytes > accepted.bytes - start) {
    fail("request", "an input runs past the end of the request");
  }
  read_offset = start + padded(bytes);
  return message() + start;
}

void add_output(uint32_t dtype, const void* data, size_t bytes) {
  if (!has_request) return;
  const size_t span = sizeof(TensorHeader) + padded(bytes);
  const size_t room = accepted.next != 0 ? accepted.next : kCapacity - slot;
  if (span > room - write_offset) fail_too_small("outputs", room);
  uint8_t* const start = message() + write_offset;
  *reinterpret_cast<TensorHeader*>(start) = {bytes, dtype, {}};
  std::memcpy(start + sizeof(TensorHeader), data, bytes);
  std::memset(start + sizeof(TensorHeader) + bytes, 0, padded(bytes) - bytes);
  write_offset += span;
  ++output_count;
}

bool advance() {
  if (!has_request || (accepted.next == 0 && !(accepted.flags & kAnotherBatch))) return false;
  write_reply();
  slot = accepted.next == 0 ? 0 : slot + accepted.next;
  if (!take_request()) fail_damaged();
  return true;
}

void send_reply() {
  if (!has_request) return;
  write_reply();
  Line("reply").count("bytes", write_offset).send_record();
}

}  // namespace et_cm33::mailbox
