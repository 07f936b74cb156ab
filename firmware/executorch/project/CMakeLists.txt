# Compiles the part of ExecuTorch that plan.cmake lists. build-executorch writes that file, and
# copies the sources beside this one.
cmake_minimum_required(VERSION 3.24)

include(plan.cmake)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER_FORCED ON)
set(CMAKE_CXX_COMPILER_FORCED ON)
project(executorch LANGUAGES C CXX)
set(root "${CMAKE_SOURCE_DIR}")

# No time, owner or folder may reach the libraries. The names that take the folders' places are
# absolute, since link-time optimisation records the working folder beside a relative one.
foreach(language C CXX)
  set(CMAKE_${language}_ARCHIVE_CREATE "<CMAKE_AR> qcsD <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
file(REAL_PATH "${TOOLCHAIN_ROOT}" real_toolchain_root)
set(flags
  "-ffile-prefix-map=${TOOLCHAIN_ROOT}=/toolchain"
  "-ffile-prefix-map=${real_toolchain_root}=/toolchain"
  "-ffile-prefix-map=${root}/=/"
  -gno-record-gcc-switches
  ${FLAGS} -pipe -w -Wno-psabi -ftrack-macro-expansion=0)

set(definitions
  NDEBUG
  C10_USING_CUSTOM_GENERATED_MACROS
  FLATBUFFERS_MAX_ALIGNMENT=1024
  EXECUTORCH_SELECTIVE_BUILD_DTYPE
  EXECUTORCH_ENABLE_PRIM_OPS_SELECTIVE_BUILD
  ET_ENABLE_PROGRAM_VERIFICATION=0
  # Or the Neutron delegate leaves an allocation to NXP's driver, whose allocator returns null.
  NO_HEAP_USAGE=1
  ${DEFINITIONS})
set(folders include ethos-u executorch/runtime/core/portable_type/c10 cmsis-nn/Include)
list(TRANSFORM definitions PREPEND -D)
list(TRANSFORM folders PREPEND "-I${root}/")
list(APPEND flags ${definitions} "-I${root}" ${folders})
set(cxx_flags ${flags} -std=gnu++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-use-cxa-atexit)
# An object then holds both machine code and GCC's own form, for link-time optimisation.
set(lto -flto -ffat-lto-objects)

execute_process(
  COMMAND "${FLATC}" --cpp --cpp-std c++11 --gen-mutable --scoped-enums scalar_type.fbs program.fbs
  WORKING_DIRECTORY "${root}/executorch/schema"
  COMMAND_ERROR_IS_FATAL ANY)

# CMake's own rule would compile a file by its whole path, which GCC's form keeps.
set(common "${root}/include/et_cm33/common.h")
file(WRITE "${CMAKE_BINARY_DIR}/common.h" "#include <et_cm33/common.h>\n")
add_custom_command(OUTPUT "${common}.gch" VERBATIM
  COMMAND "${CMAKE_CXX_COMPILER}" ${cxx_flags} ${lto} ${USER_FLAGS} -x c++-header common.h -o "${common}.gch")
add_custom_target(common DEPENDS "${common}.gch")

function(compile source)
  if(source MATCHES "^cmsis-nn/")
    # Inner loops: here speed is worth the bytes.
    set(options ${flags} -O2 ${USER_FLAGS})
  elseif(source MATCHES "^layers/")
    # Their assembly takes 13 registers, which a build for debugging would not leave it.
    set(options ${cxx_flags} ${USER_FLAGS} -O2 -fomit-frame-pointer -fno-lto)
  elseif(source MATCHES "^tensors/")
    # On this core a multiplication and an addition are quicker apart than fused.
    set(options ${cxx_flags} -ffp-contract=off -fno-math-errno ${USER_FLAGS} -O2)
  elseif(source MATCHES "/platform/log.cpp$" AND ET_LOG_ENABLED=0 IN_LIST DEFINITIONS)
    # A project's own ET_LOG calls need the formatter at any log level. Unused, the linker drops it.
    set(options ${cxx_flags} -UET_LOG_ENABLED ${USER_FLAGS})
  elseif(source MATCHES "/platform/default/minimal.cpp$")
    # Its functions are weak only if it is the first to include their header.
    set(options ${cxx_flags} ${USER_FLAGS})
  else()
    set(options ${cxx_flags} ${lto} "-frandom-seed=${source}" -include "${common}" ${USER_FLAGS})
    set_property(SOURCE ${source} PROPERTY OBJECT_DEPENDS "${common}.gch")
  endif()
  set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS ${options})
endfunction()

set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/lto")
foreach(library IN LISTS LIBRARIES)
  add_library(${library} STATIC ${${library}_SOURCES})
  if(NOT library STREQUAL "cmsis-nn")
    add_dependencies(${library} common)
  endif()
  foreach(source IN LISTS ${library}_SOURCES)
    compile(${source})
  endforeach()
  # A link would use GCC's form unasked, and only the version that wrote it can read it.
  add_custom_command(TARGET ${library} POST_BUILD VERBATIM
    COMMAND "${CMAKE_OBJCOPY}" -D "--remove-section=.gnu.lto_*" "--remove-section=.gnu.debuglto_*"
      "lib/lto/lib${library}.a" "lib/lib${library}.a")
endforeach()
