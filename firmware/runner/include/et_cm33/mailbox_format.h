// The bytes of a request and of a reply. actions/formats/mailbox.ts is the host's side.
#pragma once

#include <cstddef>
#include <cstdint>

namespace et_cm33::mailbox {

constexpr uint32_t kRequestMagic = 0x51525445;  // "ETRQ"
constexpr uint32_t kReplyMagic = 0x50525445;    // "ETRP"
constexpr uint32_t kVersion = 2;
constexpr uint32_t kDefaultMethod = 0xFFFFFFFF;
constexpr size_t kAlignment = 16;

// Flags.
constexpr uint32_t kReplyOnConsole = 1;
constexpr uint32_t kResetState = 2;
constexpr uint32_t kAnotherBatch = 4;

struct Header {
  uint32_t magic;
  uint32_t version;
  uint32_t bytes;  // Of the whole message.
  uint32_t crc32;  // Of everything after this field.
  uint8_t run_id[8];
  uint32_t model_bytes;
  uint32_t model_crc32;
  uint32_t tensor_count;
  uint32_t method;  // An index into the model's methods.
  uint32_t flags;
  uint32_t next;  // The distance to the batch's next request, or 0.
};

// The tensor's bytes follow, padded to kAlignment.
struct TensorHeader {
  uint32_t bytes;
  uint32_t dtype;  // ExecuTorch's ScalarType. Requests leave it 0.
  uint32_t reserved[2];
};

static_assert(sizeof(Header) == 48 && sizeof(TensorHeader) == kAlignment);

}  // namespace et_cm33::mailbox
