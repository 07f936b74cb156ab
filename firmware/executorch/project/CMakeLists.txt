# Compiles the part of ExecuTorch that plan.cmake lists. build-executorch writes that file, and
# copies the sources beside this one.
cmake_minimum_required(VERSION 3.24)

include(plan.cmake)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER_FORCED ON)
set(CMAKE_CXX_COMPILER_FORCED ON)
project(executorch LANGUAGES C CXX)

# No time, owner or folder may reach the libraries.
foreach(language C CXX)
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> qcsD <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
file(REAL_PATH "${TOOLCHAIN_ROOT}" real_toolchain_root)
add_compile_options(
  "-ffile-prefix-map=${TOOLCHAIN_ROOT}=toolchain"
  "-ffile-prefix-map=${real_toolchain_root}=toolchain"
  "-ffile-prefix-map=${CMAKE_SOURCE_DIR}/="
  "-ffile-prefix-map=${CMAKE_BINARY_DIR}=."
  -gno-record-gcc-switches)

set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
set(cxx_flags -std=gnu++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-use-cxa-atexit)
add_compile_options(${FLAGS} -pipe -w -Wno-psabi -ftrack-macro-expansion=0
  "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>")
add_compile_definitions(
  NDEBUG
  C10_USING_CUSTOM_GENERATED_MACROS
  FLATBUFFERS_MAX_ALIGNMENT=1024
  EXECUTORCH_SELECTIVE_BUILD_DTYPE
  EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD
  ET_ENABLE_PROGRAM_VERIFICATION=0
  # Or the Neutron delegate leaves an allocation to NXP's driver, whose allocator returns null.
  NO_HEAP_USAGE=1
  ${DEFINITIONS})
include_directories("${CMAKE_SOURCE_DIR}" include ethos-u executorch/runtime/core/portable_type/c10 cmsis-nn/Include)

execute_process(
  COMMAND "${FLATC}" --cpp --cpp-std c++11 --gen-mutable --scoped-enums scalar_type.fbs program.fbs
  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}/executorch/schema"
  COMMAND_ERROR_IS_FATAL ANY)

file(WRITE "${CMAKE_BINARY_DIR}/empty.cpp" "")
add_library(common OBJECT "${CMAKE_BINARY_DIR}/empty.cpp")
target_precompile_headers(common PRIVATE include/et_cm33/common.h)
target_compile_options(common PRIVATE ${USER_FLAGS})

foreach(library IN LISTS LIBRARIES)
  add_library(${library} STATIC ${${library}_SOURCES})
  if(library STREQUAL "cmsis-nn")
    # The inner loops of every layer: here speed is worth the bytes.
    target_compile_options(${library} PRIVATE -O2)
  else()
    target_precompile_headers(${library} REUSE_FROM common)
  endif()
  target_compile_options(${library} PRIVATE ${USER_FLAGS})
endforeach()

# A project's own ET_LOG calls need the formatter at any log level. Unused, the linker drops it.
if(ET_LOG_ENABLED=0 IN_LIST DEFINITIONS)
  set_source_files_properties(executorch/runtime/platform/log.cpp PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS -UET_LOG_ENABLED)
endif()

# Its functions are weak only if it is the first to include their header.
set_source_files_properties(executorch/runtime/platform/default/minimal.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON)
