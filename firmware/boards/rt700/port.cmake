set(port "${CMAKE_CURRENT_LIST_DIR}")
include("${port}/npu.cmake")
set(device "${ET_CM33_SDK}/devices/RT/RT700/MIMXRT798S")
set(evk "${ET_CM33_SDK}/examples/_boards/mimxrt700evk")
set(drivers "${ET_CM33_SDK}/drivers")

# Later releases have the start-up code in C.
set(startup "${device}/startup_MIMXRT798S_cm33_core0.c")
if(NOT EXISTS "${startup}")
  set(startup "${device}/gcc/startup_MIMXRT798S_cm33_core0.S")
endif()

target_sources(firmware PRIVATE
  "${port}/board.c"
  "${port}/uart.c"
  "${startup}"
  "${device}/system_MIMXRT798S_cm33_core0.c"
  "${device}/drivers/fsl_clock.c"
  "${device}/drivers/fsl_power.c"
  "${device}/drivers/fsl_reset.c"
  "${evk}/board.c"
  "${evk}/pmic_support.c"
  "${evk}/flash_config/flash_config.c"
  "${evk}/common/clock/cm33_core0/clock_config.c"
  "${drivers}/cache/xcache/fsl_cache.c"
  "${drivers}/common/fsl_common.c"
  "${drivers}/common/fsl_common_arm.c"
  "${drivers}/glikey/fsl_glikey.c"
  "${drivers}/gpio/fsl_gpio.c"
  "${drivers}/lpflexcomm/fsl_lpflexcomm.c"
  "${drivers}/lpflexcomm/lpi2c/fsl_lpi2c.c"
  "${drivers}/lpflexcomm/lpuart/fsl_lpuart.c"
  "${ET_CM33_SDK}/components/pmic/pca9422/fsl_pca9422.c")
et_cm33_add_device_headers(firmware)
target_include_directories(firmware SYSTEM PRIVATE
  "${evk}"
  "${evk}/flash_config"
  "${evk}/common/clock/cm33_core0"
  "${drivers}/cache/xcache"
  "${drivers}/glikey"
  "${drivers}/gpio"
  "${drivers}/lpflexcomm"
  "${drivers}/lpflexcomm/lpi2c"
  "${drivers}/lpflexcomm/lpuart"
  "${drivers}/xspi"
  "${ET_CM33_SDK}/components/debug_console_lite"
  "${ET_CM33_SDK}/components/pmic/pca9422"
  "${ET_CM33_SDK}/components/str"
  "${ET_CM33_SDK}/components/uart")
target_compile_definitions(firmware PRIVATE
  BOOT_HEADER_ENABLE=1 SDK_I2C_BASED_COMPONENT_USED=1 __STARTUP_CLEAR_BSS __STARTUP_INITIALIZE_NONCACHEDATA)
set_source_files_properties("${port}/board.c" PROPERTIES
  COMPILE_DEFINITIONS "FAST_CLOCK=$<STREQUAL:${ET_CM33_CLOCK},fast>")

if(ET_CM33_SILICON)
  target_sources(firmware PRIVATE "${port}/silicon.c")
  set_source_files_properties("${port}/silicon.c" PROPERTIES
    COMPILE_DEFINITIONS "SILICON_IS_A0=$<STREQUAL:${ET_CM33_SILICON},A0>")
  target_compile_definitions(firmware PRIVATE $<$<STREQUAL:${ET_CM33_SILICON},A0>:FSL_FEATURE_SILICON_VERSION_A=1U>)
endif()

if(ET_CM33_NPU)
  et_cm33_add_npu(firmware)
endif()

set(ET_CM33_LINKER_SCRIPT "${port}/flash.ld")
