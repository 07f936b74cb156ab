#include "model/failure.h"

#include "config.h"
#include "et_cm33/model.h"

namespace et_cm33 {
namespace {

// The runner would only report the failure, so it does that on the spot and is smaller.
constexpr bool kCallerMayGoOn = !ET_CM33_RUNNER;

// GCC's own jumps, since newlib's longjmp does not restore the FPU's registers.
using JumpBuffer = void* [5];
JumpBuffer* way_back;

[[gnu::noipa]] bool call_with_way_back(void (*work)(void*), void* argument) {
  JumpBuffer here;
  if (__builtin_setjmp(here) != 0) return false;
  way_back = &here;
  work(argument);
  return true;
}

// The words may be on the stack that is about to be left.
const char* keep(const char* words) {
  static char kept[128];
  size_t at = 0;
  for (; at + 1 < sizeof kept && words[at] != '\0'; ++at) kept[at] = words[at];
  kept[at] = '\0';
  return kept;
}

}  // namespace

Failure latest_failure;
int32_t running_instruction = kNoInstruction;

[[gnu::noinline]] void raise(const char* stage, Status status, const char* words) {
  latest_failure = {stage, status, running_instruction, kCallerMayGoOn ? keep(words) : words};
  if (!kCallerMayGoOn || way_back == nullptr) et_cm33_model_fail();
  __builtin_longjmp(*way_back, 1);
}

bool attempt(void (*work)(void*), void* argument) {
  bool succeeded = true;
  if (kCallerMayGoOn) {
    succeeded = call_with_way_back(work, argument);
    way_back = nullptr;
  } else {
    work(argument);
  }
  running_instruction = kNoInstruction;
  return succeeded;
}

}  // namespace et_cm33

const char* et_cm33_model_error() {
  const char* words = et_cm33::latest_failure.words;
  return words != nullptr ? words : "";
}
