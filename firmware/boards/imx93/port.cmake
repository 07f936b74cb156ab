set(port "${CMAKE_CURRENT_LIST_DIR}")
include("${port}/npu.cmake")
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
target_compile_definitions(firmware PRIVATE __STARTUP_CLEAR_BSS __START=start_program)
et_cm33_add_device_headers(firmware)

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
  et_cm33_add_npu(firmware)
endif()

set(ET_CM33_LINKER_SCRIPT "${port}/memory.ld")
