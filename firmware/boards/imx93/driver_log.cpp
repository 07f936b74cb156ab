// The Ethos-U driver's messages, formatted without printf.
#include <cstdarg>
#include <cstring>

#include "et_cm33/console.h"

extern "C" void ethosu_trace_log(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  et_cm33::Line line;
  for (; *format != '\0' && *format != '\r' && *format != '\n'; ++format) {
    if (*format != '%') {
      line.text(format, 1);
      continue;
    }
    do ++format;
    while ((*format >= '0' && *format <= '9') || *format == 'z' ||
           (*format == 'l' && format[1] != 'l'));
    if (std::strncmp(format, "llx", 3) == 0) {
      const auto value = va_arg(arguments, unsigned long long);
      line.hex(value >> 32).hex(value);
      format += 2;
    } else if (*format == 's') {
      line.text(va_arg(arguments, const char*));
    } else if (*format == 'd' || *format == 'u') {
      const auto value = va_arg(arguments, unsigned);
      const bool negative = *format == 'd' && static_cast<int>(value) < 0;
      line.text(negative ? "-" : "").number(negative ? -value : value);
    } else if (*format == 'x' || *format == 'p') {
      line.hex(va_arg(arguments, unsigned));
    } else {
      // The size of its argument is not known, so no later one can be read.
      line.text("%").text(format);
      break;
    }
  }
  va_end(arguments);
  line.send();
}
