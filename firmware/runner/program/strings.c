// newlib tunes these for speed, in over 1 KB. The runner uses them only on names, while it loads.
#include <stdint.h>
#include <string.h>

size_t strlen(const char* text) {
  const char* end = text;
  while (*end != '\0') ++end;
  return end - text;
}

int strncmp(const char* left, const char* right, size_t limit) {
  for (; limit > 0; --limit, ++left, ++right) {
    if (*left != *right || *left == '\0') return (uint8_t)*left - (uint8_t)*right;
  }
  return 0;
}

int memcmp(const void* left, const void* right, size_t bytes) {
  for (const uint8_t *one = left, *other = right; bytes > 0; --bytes, ++one, ++other) {
    if (*one != *other) return *one - *other;
  }
  return 0;
}

int strcmp(const char* left, const char* right) { return strncmp(left, right, SIZE_MAX); }

// Kernels also copy tensors with this one, so the usual case takes the quick way.
void* memmove(void* target, const void* source, size_t bytes) {
  uint8_t* const to = target;
  const uint8_t* const from = source;
  if ((uintptr_t)to - (uintptr_t)from < bytes) {
    while (bytes-- > 0) to[bytes] = from[bytes];
  } else if ((uintptr_t)from - (uintptr_t)to < bytes) {
    for (size_t at = 0; at < bytes; ++at) to[at] = from[at];
  } else {
    memcpy(to, from, bytes);
  }
  return target;
}
