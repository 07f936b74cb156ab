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
alignas(kAlignment)
    uint8_t memory[std::max(kCapacity, sizeof(Header))] [[gnu::section(".bss.et_cm33_mailbox")]];
#endif

Header accepted;
bool has_request;
size_t read_offset = sizeof(Header);
size_t write_offset = sizeof(Header);
uint32_t output_count;

Header& header() { return *reinterpret_cast<Header*>(memory); }

constexpr size_t padded(size_t bytes) { return (bytes + kAlignment - 1) & ~(kAlignment - 1); }

uint32_t checksum() { return crc32(memory + kSummedFrom, header().bytes - kSummedFrom); }

void check_header() {
  if (header().version != kVersion) fail("request", "the request has another version");
  if (header().bytes < sizeof(Header)) fail("request", "the request is damaged");
  if (header().bytes > kCapacity) {
    fail(error("request").text("the mailbox holds ").number(kCapacity).text(" bytes, too few"));
  }
}

#ifdef ET_CM33_MAILBOX_ADDRESS
bool fetch() {
  board_cache_invalidate(memory, sizeof(Header));
  if (header().magic != kRequestMagic) return false;
  // A later start, perhaps by hand and with another model, must not find this request.
  header().magic = 0;
  board_cache_clean(memory, sizeof(Header));
  check_header();
  board_cache_invalidate(memory, header().bytes);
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
  Line("ready").send();
  const uint64_t end = deadline();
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
    Line("data", Priority::kDetail).text(": ").hex_bytes(memory + offset, bytes).send();
  }
}

}  // namespace

void receive() {
  if (kCapacity == 0 || !fetch()) return;
  if (checksum() != header().crc32) fail("request", "the request does not match its checksum");
  accepted = header();
  has_request = true;
}

const Header* request() { return has_request ? &accepted : nullptr; }

const uint8_t* next_input(size_t& bytes) {
  const size_t start = read_offset + sizeof(TensorHeader);
  if (start <= accepted.bytes) bytes = reinterpret_cast<TensorHeader*>(memory + read_offset)->bytes;
  if (start > accepted.bytes || bytes > accepted.bytes - start) {
    fail("request", "an input runs past the end of the request");
  }
  read_offset = start + padded(bytes);
  return memory + start;
}

void add_output(uint32_t dtype, const void* data, size_t bytes) {
  if (!has_request) return;
  const size_t span = sizeof(TensorHeader) + padded(bytes);
  if (span > kCapacity - write_offset) {
    fail(error("outputs").text("the mailbox holds ").number(kCapacity).text(" bytes, too few"));
  }
  uint8_t* const start = memory + write_offset;
  *reinterpret_cast<TensorHeader*>(start) = {bytes, dtype, {}};
  std::memcpy(start + sizeof(TensorHeader), data, bytes);
  std::memset(start + sizeof(TensorHeader) + bytes, 0, padded(bytes) - bytes);
  write_offset += span;
  ++output_count;
}

void send_reply() {
  if (!has_request) return;
  header().magic = kReplyMagic;
  header().bytes = write_offset;
  header().tensor_count = output_count;
  header().crc32 = checksum();
  board_cache_clean(memory, write_offset);
  if (kIsSerial || (accepted.flags & kReplyOnConsole)) print_reply();
  Line("reply").count("bytes", write_offset).send();
}

}  // namespace et_cm33::mailbox
