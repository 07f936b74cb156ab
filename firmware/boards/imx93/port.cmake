set(device "${ET_CM33_SDK}/devices/i.MX/i.MX93/MIMX9352")

target_sources(firmware PRIVATE
  "${ET_CM33_PORT}/board.c"
  "${ET_CM33_PORT}/trace.c"
  "${device}/gcc/startup_MIMX9352_cm33.S"
  "${device}/system_MIMX9352_cm33.c"
  "${device}/drivers/fsl_clock.c"
  "${ET_CM33_SDK}/drivers/cache/xcache/fsl_cache.c")
target_include_directories(firmware PRIVATE "${ET_CM33_PORT}")
target_include_directories(firmware SYSTEM PRIVATE
  "${device}"
  "${device}/drivers"
  "${device}/../periph"
  "${ET_CM33_SDK}/arch/arm/CMSIS/Core/Include"
  "${ET_CM33_SDK}/drivers/common"
  "${ET_CM33_SDK}/drivers/cache/xcache")
target_compile_definitions(firmware PRIVATE CPU_MIMX9352DVVXM_cm33 __STARTUP_CLEAR_BSS __START=start_program)

if(ET_CM33_NPU)
  set(driver "${ET_CM33_SDK}/middleware/eiq/ethos-u-core-software/core_driver")
  set(driver_sources "${driver}/src/ethosu_driver.c" "${driver}/src/ethosu_device_u55_u65.c")
  target_sources(firmware PRIVATE ${driver_sources} "${ET_CM33_PORT}/ethos_u.c" "${ET_CM33_PORT}/driver_log.cpp")
  target_include_directories(firmware SYSTEM PRIVATE "${driver}/include")
  # The severity counts only in an SDK that has the ethosu-trace-log patch.
  set_source_files_properties(${driver_sources} PROPERTIES
    COMPILE_DEFINITIONS "ETHOSU_ARCH=u65;ETHOSU65;ETHOSU_TRACE_SEVERITY=0"
    INCLUDE_DIRECTORIES "${ET_CM33_PORT}/driver-headers")
endif()

set(ET_CM33_LINKER_SCRIPT "${ET_CM33_PORT}/memory.ld")
