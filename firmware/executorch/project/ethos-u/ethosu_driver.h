// The three functions of the Ethos-U core driver that ExecuTorch's delegate calls. Declaring them
// here lets the delegate build while the SDK, which has the driver, is still downloading.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

struct ethosu_driver;

ethosu_driver* ethosu_reserve_driver();
void ethosu_release_driver(ethosu_driver* driver);
int ethosu_invoke_v3(ethosu_driver* driver, const void* commands, int command_bytes,
                     const uint64_t* region_addresses, const size_t* region_sizes, int region_count,
                     void* user_argument);
}
