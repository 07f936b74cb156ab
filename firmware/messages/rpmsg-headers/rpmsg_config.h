// RPMsg-Lite's settings.
#pragma once

#include "config.h"
#include "et_cm33/app.h"

// Linux gives each of the two rings this many buffers, of 512 bytes with their header.
#define RL_BUFFER_COUNT (ET_CM33_BUFFERS_BYTES / 2U / 512U)
#define RL_BUFFER_PAYLOAD_SIZE ET_CM33_MESSAGE_BYTES
#define VRING_ALIGN 0x1000U
#define VRING_SIZE (ET_CM33_RINGS_BYTES / 2U)
#define RL_USE_STATIC_API 1
// Wakes a Linux program that waits for a free buffer.
#define RL_ALLOW_CONSUMED_BUFFERS_NOTIFICATION 1
// The library's own spins without a word.
#define RL_ASSERT(holds) ((holds) ? (void)0 : et_cm33_fail("messages", "RPMsg's rings are damaged"))
