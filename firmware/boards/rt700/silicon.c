// Older SDKs ignore the macro that chooses the revision, and the chip would not find its flash.
#include "flash_config.h"

#define LOOKUP_WORDS (sizeof((fc_xspi_mem_config_t*)0)->lookupTable / sizeof(uint32_t))

_Static_assert(LOOKUP_WORDS == (SILICON_IS_A0 ? 80 : 90),
               "This SDK has no flash block for that silicon. Use a newer sdk-version.");
