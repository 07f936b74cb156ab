set(port "${CMAKE_CURRENT_LIST_DIR}")
set(device "${ET_CM33_SDK}/devices/i.MX/i.MX93/MIMX9352")

target_sources(firmware PRIVATE
  "${port}/board.c"
  "${port}/resource_table.c"
  "${port}/trace.c"
  "${device}/gcc/startup_MIMX9352_cm33.S"
  "${device}/system_MIMX9352_cm33.c"
  "${device}/drivers/fsl_clock.c"
  "${ET_CM33_SDK}/drivers/cache/xcache/fsl_cache.c")
target_include_directories(firmware PRIVATE "${port}")
target_include_directories(firmware SYSTEM PRIVATE
  "${device}"
  "${device}/drivers"
  "${device}/../periph"
  "${ET_CM33_SDK}/arch/arm/CMSIS/Core/Include"
  "${ET_CM33_SDK}/drivers/common"
  "${ET_CM33_SDK}/drivers/cache/xcache")
target_compile_definitions(firmware PRIVATE CPU_MIMX9352DVVXM_cm33 __STARTUP_CLEAR_BSS __START=start_program)

if(ET_CM33_APP)
  set_source_files_properties("${port}/trace.c" PROPERTIES COMPILE_DEFINITIONS TRACE_SCROLLS)
endif()

if(ET_CM33_DRIVER_SOURCES)
  target_sources(firmware PRIVATE
    "${ET_CM33_SDK}/drivers/common/fsl_common.c" "${ET_CM33_SDK}/drivers/common/fsl_common_arm.c")
endif()

if(ET_CM33_MESSAGES)
  set(RPMSG_LITE "${ET_CM33_SDK}/middleware/multicore/rpmsg-lite/lib")
  target_sources(firmware PRIVATE
    "${RPMSG_LITE}/rpmsg_lite/porting/platform/imx93_m33/rpmsg_platform.c"
    "${ET_CM33_SDK}/drivers/mu1/fsl_mu.c")
  target_include_directories(firmware SYSTEM PRIVATE
    "${RPMSG_LITE}/include/platform/imx93_m33" "${ET_CM33_SDK}/drivers/mu1")
  # MU1_A_IRQn.
  target_compile_definitions(firmware PRIVATE RPMSG_INTERRUPT=21)
endif()

if(ET_CM33_NPU)
  target_compile_definitions(firmware PRIVATE NPU_MHZ=${ET_CM33_NPU_MHZ})
  set(driver "${ET_CM33_SDK}/middleware/eiq/ethos-u-core-software/core_driver")
  set(driver_sources "${driver}/src/ethosu_driver.c" "${driver}/src/ethosu_device_u55_u65.c")
  target_sources(firmware PRIVATE ${driver_sources} "${port}/ethos_u.c" "${port}/driver_log.cpp")
  target_include_directories(firmware SYSTEM PRIVATE "${driver}/include")
  # The severity counts only in an SDK that has the ethosu-trace-log patch.
  set_source_files_properties(${driver_sources} PROPERTIES
    COMPILE_DEFINITIONS "ETHOSU_ARCH=u65;ETHOSU65;ETHOSU_TRACE_SEVERITY=0;malloc=ethosu_allocate;free=ethosu_free"
    COMPILE_OPTIONS "-fmacro-prefix-map=${driver}/src/="
    INCLUDE_DIRECTORIES "${port}/driver-headers")
endif()

set(ET_CM33_LINKER_SCRIPT "${port}/memory.ld")
