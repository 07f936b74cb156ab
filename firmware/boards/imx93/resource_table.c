// What Linux sets up for the firmware: the trace, and RPMsg's virtio device if the app has
// messages.
#include "resource_table.h"

#include <stddef.h>

#include "config.h"
#include "trace.h"

enum { kTraceResource = 2, kVirtioResource = 3 };
enum { kRpmsgDevice = 7, kNameService = 1 };

typedef struct {
  uint32_t type;
  volatile void* address;
  uint32_t length, reserved;
  char name[32];
} Trace;

typedef struct {
  uint32_t type, id, notify_id, features, accepted_features, config_length;
  uint8_t status, ring_count, reserved[2];
  struct {
    uint32_t address, alignment, buffer_count, notify_id, reserved;
  } rings[2];
} VirtioDevice;

// Without messages there is no device: Linux would wait for answers that never come.
#ifdef ET_CM33_RINGS_ADDRESS
#include "rpmsg_config.h"
#define ENTRIES 2
#define RING(index) \
  { ET_CM33_RINGS_ADDRESS + index *VRING_SIZE, VRING_ALIGN, RL_BUFFER_COUNT, index }
#else
#define ENTRIES 1
#endif

typedef struct {
  uint32_t version, count, reserved[2], offsets[ENTRIES];
  Trace trace;
#if ENTRIES == 2
  VirtioDevice rpmsg;
#endif
} ResourceTable;

// Linux reads the addresses before the core starts, so the linker must fill them in.
__attribute__((used, section(".resource_table"))) static const ResourceTable resource_table = {
    .version = 1,
    .count = ENTRIES,
    .offsets[0] = offsetof(ResourceTable, trace),
    .trace = {kTraceResource, trace_buffer, TRACE_BYTES, 0, "cm33_log"},
#if ENTRIES == 2
    .offsets[1] = offsetof(ResourceTable, rpmsg),
    .rpmsg = {kVirtioResource, kRpmsgDevice, .features = kNameService, .ring_count = 2,
              .rings = {RING(0), RING(1)}},
#endif
};

extern ResourceTable __RscTblStart;

void publish_resource_table(void) { __RscTblStart = resource_table; }
