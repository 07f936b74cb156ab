// Messages between an app and its host: RPMsg where Linux runs the core, the console's UART
// elsewhere. Including this header is what links them. docs/guide/messages.md has the host's side.
//
// A message arrives whole and in order. Call these from the app's own loop, not from an interrupt.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The longest message.
#define ET_CM33_MESSAGE_BYTES 496

// A timeout that never ends.
#define ET_CM33_FOREVER UINT32_MAX

// Sends 1 to ET_CM33_MESSAGE_BYTES bytes; any other size fails the run. Returns false if the host
// has no room for them within `timeout_ms`, as when Linux has not set up its side yet.
bool et_cm33_send(const void* data, size_t bytes, uint32_t timeout_ms);

// Takes the next message and returns how many bytes it copied, or 0 if none comes within
// `timeout_ms`. What does not fit in `capacity` is dropped.
size_t et_cm33_receive(void* buffer, size_t capacity, uint32_t timeout_ms);

#ifdef __cplusplus
}
#endif
