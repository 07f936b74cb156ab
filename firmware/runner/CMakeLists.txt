# Builds the model runner, or an app, on a board's port. build-firmware drives it, and writes
# config.h, image.S and settings.cmake into ET_CM33_GENERATED.
cmake_minimum_required(VERSION 3.24)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
# The toolchain is known to work, and CMake's test builds would take longer than the firmware.
set(CMAKE_C_ABI_COMPILED TRUE)
set(CMAKE_CXX_ABI_COMPILED TRUE)
project(et_cm33_firmware LANGUAGES C CXX ASM)
include("${ET_CM33_GENERATED}/settings.cmake")

add_executable(firmware
  core/console.cpp
  core/cortex_m.cpp
  core/crc32.cpp
  core/faults.cpp
  core/libc.cpp
  core/line.cpp
  core/mailbox.cpp
  core/session.cpp
  core/time_base.cpp
  core/wait.cpp
  "${ET_CM33_GENERATED}/image.S")
set_target_properties(firmware PROPERTIES SUFFIX .elf C_STANDARD 11 CXX_STANDARD 17)
set_source_files_properties("${ET_CM33_GENERATED}/image.S" PROPERTIES
  COMPILE_OPTIONS "-I${ET_CM33_GENERATED}")
target_include_directories(firmware PRIVATE include . "${ET_CM33_GENERATED}")
target_compile_definitions(firmware PRIVATE ET_CM33_NPU=${ET_CM33_NPU})
target_compile_options(firmware PRIVATE ${ET_CM33_COMPILE_FLAGS} ${ET_CM33_PATH_FLAGS}
  "$<$<COMPILE_LANGUAGE:CXX>:${ET_CM33_CXX_FLAGS}>")

if(ET_CM33_APP)
  target_sources(firmware PRIVATE ${ET_CM33_APP_SOURCES} core/frames.cpp)
  target_include_directories(firmware PRIVATE "${ET_CM33_APP}")
else()
  target_sources(firmware PRIVATE program/new.cpp program/runner.cpp program/strings.c program/tensor_values.cpp)
  # Or the compiler turns each of their loops into a call of the function itself.
  set_source_files_properties(program/strings.c PROPERTIES
    COMPILE_OPTIONS "-fno-builtin;-fno-lto;-fno-tree-loop-distribute-patterns")
endif()

include(model/model-api.cmake)
if(executorch_DIR)
  find_package(executorch CONFIG REQUIRED)
  et_cm33_link_executorch(firmware)
endif()
if(ET_CM33_MODEL_API)
  target_sources(firmware PRIVATE "${ET_CM33_GENERATED}/models.c")
  target_include_directories(firmware PRIVATE "${ET_CM33_GENERATED}/include")
endif()
if(ET_CM33_MODEL_API OR NOT ET_CM33_APP)
  target_sources(firmware PRIVATE model/records.cpp)
  et_cm33_add_model_api(firmware)
endif()

# Link-time optimisation drops the parts of ExecuTorch that we never reach. It is kept from an app's
# code, the port and the handlers, whose weak symbols and assembly it can get wrong.
if(executorch_LTO)
  file(GLOB optimised model/*.cpp program/*.cpp)
  foreach(source IN LISTS optimised ITEMS core/console.cpp core/line.cpp core/mailbox.cpp core/session.cpp)
    cmake_path(GET source FILENAME seed)
    set_property(SOURCE "${source}" PROPERTY COMPILE_OPTIONS -flto "-frandom-seed=${seed}")
  endforeach()
  # With -save-temps, the map names the optimiser's object the same way each time.
  target_link_options(firmware PRIVATE -flto -flto-partition=one -save-temps -frandom-seed=firmware
    ${ET_CM33_COMPILE_FLAGS} ${ET_CM33_PATH_FLAGS})
endif()

include("${ET_CM33_PORT}/port.cmake")
include(../messages/messages.cmake)
set(may_handle_systick ${ET_CM33_APP_SOURCES})
include(../freertos/freertos.cmake)
target_sources(firmware PRIVATE ${ET_CM33_DRIVER_SOURCES})
target_include_directories(firmware SYSTEM PRIVATE ${ET_CM33_DRIVER_FOLDERS})

# The vector table keeps our handler, which counts time and then calls theirs.
set_property(SOURCE ${may_handle_systick} APPEND PROPERTY COMPILE_DEFINITIONS SysTick_Handler=et_cm33_app_systick)

# An app's own copy of one of the SDK's drivers replaces it.
list(TRANSFORM ET_CM33_APP_SOURCES REPLACE "^.*/" "" OUTPUT_VARIABLE own_names)
get_target_property(sources firmware SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  if(name MATCHES "^fsl_" AND name IN_LIST own_names AND NOT source IN_LIST ET_CM33_APP_SOURCES)
    list(REMOVE_ITEM sources "${source}")
  endif()
endforeach()
set_property(TARGET firmware PROPERTY SOURCES ${sources})

cmake_path(GET ET_CM33_LINKER_SCRIPT PARENT_PATH script_folder)
target_link_options(firmware PRIVATE ${ET_CM33_LINK_FLAGS}
  "-L${CMAKE_CURRENT_SOURCE_DIR}/linker" "-L${script_folder}" "-T${ET_CM33_LINKER_SCRIPT}")
file(GLOB scripts linker/*.ld)
set_property(TARGET firmware APPEND PROPERTY LINK_DEPENDS "${ET_CM33_LINKER_SCRIPT}" ${scripts})
