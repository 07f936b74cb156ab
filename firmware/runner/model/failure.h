// How a load or a run fails: from any depth, straight back to the API's caller.
#pragma once

#include <cstdint>

namespace et_cm33 {

// ExecuTorch's error code; 0 is success.
using Status = uint32_t;

// For the failures that we find before ExecuTorch does.
constexpr Status kInvalidState = 0x02;
constexpr Status kInvalidArgument = 0x12;
constexpr Status kOperatorMissing = 0x14;
constexpr Status kNotFound = 0x20;
constexpr Status kMemoryAllocationFailed = 0x21;
constexpr Status kInvalidProgram = 0x23;

constexpr int32_t kNoInstruction = -1;

struct Failure {
  const char* stage;
  Status status;
  int32_t instruction;
  const char* words;
};

extern Failure latest_failure;
// An index into the instructions of the method that is running.
extern int32_t running_instruction;

// Skips every destructor on the way, which is safe because all memory comes from the pools.
// Outside `attempt`, it ends the firmware.
[[noreturn]] void raise(const char* stage, Status status, const char* words);

// False if `work` raised a failure.
bool attempt(void (*work)(void*), void* argument);

}  // namespace et_cm33
