# The NPU's start-up, for the port and for a project's et_cm33::npu.
function(et_cm33_add_device_headers target)
  set(device "${ET_CM33_SDK}/devices/RT/RT700/MIMXRT798S")
  target_include_directories(${target} SYSTEM PRIVATE
    "${device}"
    "${device}/cm33_core0"
    "${device}/drivers"
    "${device}/../periph"
    "${ET_CM33_SDK}/arch/arm/CMSIS/Core/Include"
    "${ET_CM33_SDK}/drivers/common")
  # Releases differ in which of the two parts they know.
  target_compile_definitions(${target} PRIVATE
    CPU_MIMXRT798SGFOA_cm33_core0 CPU_MIMXRT798SGFOB_cm33_core0 MIMXRT798S_cm33_core0_SERIES)
endfunction()

function(et_cm33_add_npu target)
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/neutron.c")
  # The two libraries call each other.
  target_link_libraries(${target} PRIVATE -Wl,--start-group
    "${NEUTRON_LIB_DIR}/libNeutronDriver.a" "${NEUTRON_LIB_DIR}/libNeutronFirmware.a" -Wl,--end-group)
endfunction()
