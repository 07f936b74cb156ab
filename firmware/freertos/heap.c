// The kernel's heap_4.c, or the one that the app's settings name in the way of NXP's SDK.
#include "FreeRTOS.h"

#if !configSUPPORT_DYNAMIC_ALLOCATION
#elif configFRTOS_MEMORY_SCHEME == 1
#include "portable/MemMang/heap_1.c"
#elif configFRTOS_MEMORY_SCHEME == 2
#include "portable/MemMang/heap_2.c"
#elif configFRTOS_MEMORY_SCHEME == 3
#include "portable/MemMang/heap_3.c"
#elif configFRTOS_MEMORY_SCHEME == 5
#include "portable/MemMang/heap_5.c"
#else
#include "portable/MemMang/heap_4.c"
#endif
