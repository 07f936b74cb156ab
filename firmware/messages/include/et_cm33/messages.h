// Messages between an app and its host: RPMsg where Linux runs the core, the console's UART
// elsewhere. Including this header is what links them. docs/guide/messages.md has the host's side.
//
// A message arrives whole and in order. Any task may call these, but no interrupt handler.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "et_cm33/app.h"

#ifdef __cplusplus
extern "C" {
#endif

// The build defines ET_CM33_MESSAGE_BYTES, the length of the longest message.

// Sends 1 to ET_CM33_MESSAGE_BYTES bytes; any other size fails the run. Returns false if the host
// has no room for them within `timeout_ms`, as when Linux has not set up its side yet.
bool et_cm33_send(const void* data, size_t bytes, uint32_t timeout_ms);

// Takes the next message and returns its length, or 0 if none comes within `timeout_ms`.
// One that is longer than `capacity` fails the run: ET_CM33_MESSAGE_BYTES holds any.
size_t et_cm33_receive(void* buffer, size_t capacity, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif
