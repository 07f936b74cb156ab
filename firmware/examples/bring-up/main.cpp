// Checks what every firmware relies on: start-up code, RAM, the FPU, the timer and the console.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "et_cm33/app.h"
#include "et_cm33/board.h"

namespace {

// Volatile, so that the compiler cannot work out the answers.
volatile uint32_t initialised = 0x600DDA7A;
volatile uint32_t zeroed[16];
volatile uint32_t ram[1024];
volatile bool constructed;

struct Constructor {
  Constructor() { constructed = true; }
} constructor;

bool bss_is_zero() {
  for (const volatile uint32_t& word : zeroed) {
    if (word != 0) return false;
  }
  return true;
}

// Each word gets a value of its own, so that a stuck address line shows as well as a stuck bit.
bool ram_holds_patterns() {
  const auto pattern = [](size_t index) { return index * 0x9E3779B1u; };
  for (const uint32_t mask : {0u, ~0u}) {
    size_t index = 0;
    for (volatile uint32_t& word : ram) word = pattern(index++) ^ mask;
    index = 0;
    for (const volatile uint32_t& word : ram) {
      if (word != (pattern(index++) ^ mask)) return false;
    }
  }
  return true;
}

bool fpu_calculates() {
  volatile float three = 3.0f;
  volatile float four = 4.0f;
  return std::fma(three, three, four * four) == 25.0f && three / four == 0.75f;
}

bool timer_advances() {
  const uint64_t start = et_cm33_cycles();
  for (int attempt = 0; attempt < 1000000; ++attempt) {
    if (et_cm33_cycles() > start) return board_cpu_hz() > 0;
  }
  return false;
}

}  // namespace

int app_main() {
  et_cm33_log("Bring-up: if you can read this, the console works.");
  et_cm33_check("data", initialised == 0x600DDA7A);
  et_cm33_check("bss", bss_is_zero());
  et_cm33_check("constructors", constructed);
  et_cm33_check("ram", ram_holds_patterns());
  et_cm33_check("fpu", fpu_calculates());
  et_cm33_check("timer", timer_advances());
  return 0;
}
