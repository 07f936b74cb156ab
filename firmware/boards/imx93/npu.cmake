# The NPU's start-up, for the port and for a project's et_cm33::npu.
set(ET_CM33_NPU_PROJECT_SOURCES "${CMAKE_CURRENT_LIST_DIR}/project_memory.c")

function(et_cm33_add_device_headers target)
  set(device "${ET_CM33_SDK}/devices/i.MX/i.MX93/MIMX9352")
  target_include_directories(${target} SYSTEM PRIVATE
    "${device}"
    "${device}/drivers"
    "${device}/../periph"
    "${ET_CM33_SDK}/arch/arm/CMSIS/Core/Include"
    "${ET_CM33_SDK}/drivers/common"
    "${ET_CM33_SDK}/drivers/cache/xcache")
  target_compile_definitions(${target} PRIVATE CPU_MIMX9352DVVXM_cm33)
endfunction()

function(et_cm33_add_npu target)
  set(port "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  set(driver "${ET_CM33_SDK}/middleware/eiq/ethos-u-core-software/core_driver")
  set(driver_sources "${driver}/src/ethosu_driver.c" "${driver}/src/ethosu_device_u55_u65.c")
  target_sources(${target} PRIVATE ${driver_sources} "${port}/ethos_u.c" "${port}/driver_log.cpp")
  target_compile_definitions(${target} PRIVATE NPU_MHZ=${ET_CM33_NPU_MHZ})
  target_include_directories(${target} SYSTEM PRIVATE "${driver}/include")
  # The severity counts only in an SDK that has the ethosu-trace-log patch.
  set_source_files_properties(${driver_sources} PROPERTIES
    COMPILE_DEFINITIONS "ETHOSU_ARCH=u65;ETHOSU65;ETHOSU_TRACE_SEVERITY=0;malloc=ethosu_allocate;free=ethosu_free"
    # For __FILE__ in its messages. GCC lets the build's own -ffile-prefix-map beat a -fmacro-prefix-map.
    COMPILE_OPTIONS "-ffile-prefix-map=${driver}/src/=;-fdebug-prefix-map=${driver}=/ethos-u-core-driver"
    INCLUDE_DIRECTORIES "${port}/driver-headers")
endfunction()
