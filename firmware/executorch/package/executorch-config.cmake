# ExecuTorch for a Cortex-M33, built by et-cm33. The folder can be moved.
#
#   find_package(executorch CONFIG REQUIRED)
#   target_link_libraries(app PRIVATE executorch::executorch)
#
# With executorch_LTO set, it links libraries for -flto, which need the very GCC that built them.
include("${CMAKE_CURRENT_LIST_DIR}/contents.cmake")
if(TARGET executorch::executorch)
  return()
endif()

get_filename_component(_executorch_root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_executorch_libraries "${_executorch_root}/lib")
if(executorch_LTO)
  string(APPEND _executorch_libraries /lto)
endif()
foreach(_executorch_list _executorch_whole _executorch_plain)
  list(TRANSFORM ${_executorch_list} PREPEND "${_executorch_libraries}/lib")
  list(TRANSFORM ${_executorch_list} APPEND ".a")
endforeach()

add_library(executorch::executorch INTERFACE IMPORTED)
target_include_directories(executorch::executorch INTERFACE
  "${_executorch_root}/include"
  "${_executorch_root}/include/executorch/runtime/core/portable_type/c10")
target_compile_definitions(executorch::executorch INTERFACE C10_USING_CUSTOM_GENERATED_MACROS)
target_compile_options(executorch::executorch INTERFACE "-ffile-prefix-map=${_executorch_root}/include=.")
# Kernels and delegates register from constructors that nothing refers to.
target_link_libraries(executorch::executorch INTERFACE
  -Wl,--whole-archive ${_executorch_whole} -Wl,--no-whole-archive ${_executorch_plain} stdc++ m)
