// Comes before every ExecuTorch source. Precompiled, since headers are most of a file's time.
#pragma once

#include <executorch/runtime/platform/log.h>

namespace et_cm33 {
// Logs an error with its place and no text.
void log_place(const char* file, unsigned line) noexcept;
}  // namespace et_cm33

#ifdef ET_CM33_LOG_PLACES
#undef ET_LOG
#define ET_LOG(level, ...)                                                                \
  do {                                                                                    \
    if (::executorch::runtime::LogLevel::level >= ::executorch::runtime::LogLevel::Error) \
      ::et_cm33::log_place(ET_CM33_FILE_NAME, __LINE__);                                  \
  } while (0)
#endif

#ifdef __FILE_NAME__
#define ET_CM33_FILE_NAME __FILE_NAME__
#else
#define ET_CM33_FILE_NAME __FILE__
#endif

// First, or a kernel that does not include it keeps every dtype.
#include <executorch/kernels/portable/cpu/selective_build.h>
// The rest.
#include <executorch/runtime/core/evalue.h>
#include <executorch/runtime/kernel/kernel_includes.h>
#include <executorch/runtime/kernel/operator_registry.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

// Joining an operator's name is the runtime's one use of snprintf, which links 3 KB with malloc.
// C++ prefers this overload to the C library's.
[[gnu::always_inline]] inline int snprintf(char* text, size_t size, const char* format,
                                           const char* first, const char* second,
                                           const char* third) {
  if (__builtin_strcmp(format, "%s%s%s") != 0)
    return __builtin_snprintf(text, size, format, first, second, third);
  size_t length = 0;
  for (const char* part : {first, second, third}) {
    for (; *part != '\0'; ++part, ++length)
      if (length < size) text[length] = *part;
  }
  if (size > 0) text[std::min(length, size - 1)] = '\0';
  return length;
}
