#include "model/failure.h"

#include "et_cm33/model.h"

namespace et_cm33 {
namespace {

// GCC's own jumps, since newlib's longjmp does not restore the FPU's registers.
using JumpBuffer = void* [5];
JumpBuffer* way_back;

}  // namespace

Failure latest_failure;
int32_t running_instruction = kNoInstruction;

[[gnu::noinline]] void raise(const char* stage, Status status, const char* words) {
  latest_failure = {stage, status, running_instruction, {}};
  for (size_t at = 0; at + 1 < sizeof latest_failure.words && words[at] != '\0'; ++at) {
    latest_failure.words[at] = words[at];
  }
  if (way_back == nullptr) et_cm33_model_fail();
  __builtin_longjmp(*way_back, 1);
}

[[gnu::noipa]] bool attempt(void (*work)(void*), void* argument) {
  JumpBuffer here;
  volatile bool succeeded = false;
  if (__builtin_setjmp(here) == 0) {
    way_back = &here;
    work(argument);
    succeeded = true;
  }
  way_back = nullptr;
  running_instruction = kNoInstruction;
  return succeeded;
}

}  // namespace et_cm33

const char* et_cm33_model_error() { return et_cm33::latest_failure.words; }
