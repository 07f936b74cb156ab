// The console: a buffer that Linux shows as /sys/kernel/debug/remoteproc/remoteprocN/trace0.
#include "trace.h"

#include <string.h>

#include "et_cm33/board.h"

__attribute__((section(".trace"))) volatile uint32_t trace_buffer[TRACE_BYTES / sizeof(uint32_t)];
static volatile char* const text = (volatile char*)trace_buffer;
static size_t used;

// Less than one scroll frees.
#define PIECE_BYTES 512

void trace_init(void) {
  for (size_t word = 0; word < TRACE_BYTES / sizeof(uint32_t); ++word) trace_buffer[word] = 0;
}

// The last byte stays 0, which ends the text.
static size_t room(void) { return TRACE_BYTES - 1 - used; }

#ifdef TRACE_SCROLLS
// An app may run for days, so its oldest lines make way. Its first stay, which name the build and
// the run, and a record after them counts the bytes that have gone.
#define PINNED_BYTES 256
#define SCROLL_BYTES 1024
static const char kScrolled[] = "et-cm33 scrolled bytes=0000000000\n";
#define RECORD_BYTES (sizeof kScrolled - 1)

static void scroll(void) {
  static size_t pinned, oldest;
  static uint32_t gone;
  char* const buffer = (char*)trace_buffer;
  if (oldest == 0) {
    for (pinned = PINNED_BYTES; buffer[pinned - 1] != '\n';) --pinned;
    oldest = pinned;
  }
  size_t kept = oldest + SCROLL_BYTES;
  const char* const line_end = memchr(buffer + kept, '\n', SCROLL_BYTES);
  if (line_end) kept = line_end + 1 - buffer;
  gone += kept - oldest;
  oldest = pinned + RECORD_BYTES;

  // Meanwhile Linux reads an empty trace.
  const char first = text[0];
  text[0] = '\0';
  __asm volatile("dmb" ::: "memory");
  memmove(buffer + oldest, buffer + kept, used - kept);
  used -= kept - oldest;
  memset(buffer + used, 0, TRACE_BYTES - used);
  memcpy(buffer + pinned, kScrolled, RECORD_BYTES);
  char* digit = buffer + oldest - 2;
  for (uint32_t rest = gone; rest > 0; rest /= 10) *digit-- = (char)('0' + rest % 10);
  __asm volatile("dmb" ::: "memory");
  text[0] = first;
}

size_t board_console_room(void) { return SIZE_MAX; }
#else
static void scroll(void) {}

size_t board_console_room(void) { return room(); }
#endif

// Linux reads up to the first 0 at any moment. With its first byte written last, a line appears
// whole.
static void append(const char* line, size_t length) {
  if (length > room()) scroll();
  if (length > room()) return;
  volatile char* const target = text + used;
  used += length;
  for (size_t index = 1; index < length; ++index) target[index] = line[index];
  __asm volatile("dmb" ::: "memory");
  target[0] = line[0];
}

// An app's interrupt handlers may log too.
void board_console_write(const char* line, size_t length) {
  uint32_t mask;
  __asm volatile("mrs %0, primask; cpsid i" : "=r"(mask)::"memory");
  for (size_t piece; length > 0; line += piece, length -= piece) {
    piece = length < PIECE_BYTES ? length : PIECE_BYTES;
    append(line, piece);
  }
  __asm volatile("msr primask, %0" ::"r"(mask) : "memory");
}

int board_console_read(void) { return -1; }
