# Adds the kernel in the folder ET_CM33_FREERTOS to the target `firmware`, when the app includes it.
if(NOT ET_CM33_FREERTOS)
  return()
endif()

set(kernel_port "${ET_CM33_FREERTOS}/portable/GCC/ARM_CM33_NTZ/non_secure")
foreach(name event_groups list queue stream_buffer tasks timers)
  target_sources(firmware PRIVATE "${ET_CM33_FREERTOS}/${name}.c")
endforeach()
target_sources(firmware PRIVATE
  "${kernel_port}/port.c"
  "${kernel_port}/portasm.c"
  "${CMAKE_CURRENT_LIST_DIR}/hooks.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/stacks.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/waits.cpp")
if(NOT ET_CM33_APP_SOURCES MATCHES "/heap_[^/;]+\\.c(;|$)")
  target_sources(firmware PRIVATE "${CMAKE_CURRENT_LIST_DIR}/heap.c")
  set_property(SOURCE "${CMAKE_CURRENT_LIST_DIR}/heap.c" PROPERTY INCLUDE_DIRECTORIES "${ET_CM33_FREERTOS}")
endif()
list(APPEND may_handle_systick "${kernel_port}/port.c")

# Our FreeRTOSConfig.h comes first, and includes the app's.
target_include_directories(firmware BEFORE PRIVATE "${CMAKE_CURRENT_LIST_DIR}/include")
target_include_directories(firmware SYSTEM PRIVATE "${kernel_port}" "${ET_CM33_FREERTOS}/include"
  ${ET_CM33_FREERTOS_ADDITIONS})
target_compile_definitions(firmware PRIVATE ET_CM33_FREERTOS=1 SDK_OS_FREE_RTOS)
if(ET_CM33_FREERTOS_CONFIG)
  target_compile_definitions(firmware PRIVATE "ET_CM33_FREERTOS_CONFIG=\"${ET_CM33_FREERTOS_CONFIG}\"")
endif()
