// The console: a buffer that Linux shows as /sys/kernel/debug/remoteproc/remoteprocN/trace0.
#include "trace.h"

#include "et_cm33/board.h"

#define TRACE_BYTES 0xE00
#define TRACE_WORDS (TRACE_BYTES / sizeof(uint32_t))
enum { kTraceResource = 2 };

// Linux reads the address before the core starts, so the linker must fill it in.
typedef struct {
  uint32_t version, count, reserved[2], offset;
  struct {
    uint32_t type;
    volatile void* address;
    uint32_t length, reserved;
    char name[32];
  } trace;
} ResourceTable;

__attribute__((section(".trace"))) static volatile uint32_t trace_buffer[TRACE_WORDS];
static size_t used;

// With no vdev: Linux would wait for answers that this firmware never gives.
__attribute__((used, section(".resource_table"))) static const ResourceTable resource_table = {
    .version = 1,
    .count = 1,
    .offset = offsetof(ResourceTable, trace),
    .trace = {kTraceResource, trace_buffer, TRACE_BYTES, 0, "cm33_log"},
};

extern ResourceTable __RscTblStart;

// remoteproc has done both already. A bootloader that starts the core does neither.
void trace_init(void) {
  for (size_t word = 0; word < TRACE_WORDS; ++word) trace_buffer[word] = 0;
  __RscTblStart = resource_table;
}

// The last byte stays 0, which ends the text.
size_t board_console_room(void) { return TRACE_BYTES - 1 - used; }

// Linux reads up to the first 0 at any moment. With its first byte written last, a line appears
// whole.
void board_console_write(const char* line, size_t length) {
  if (length == 0 || length > board_console_room()) return;
  volatile char* const target = (volatile char*)trace_buffer + used;
  used += length;
  for (size_t index = 1; index < length; ++index) target[index] = line[index];
  __asm volatile("dmb" ::: "memory");
  target[0] = line[0];
}

int board_console_read(void) { return -1; }
