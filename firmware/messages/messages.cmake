# Adds et_cm33/messages.h to the target `firmware`, when the app includes it. A port with RPMsg adds
# RPMsg-Lite's platform files and include folders itself, and sets RPMSG_LITE to its lib/ folder, and defines
# the macro RPMSG_INTERRUPT.
if(NOT ET_CM33_MESSAGES)
  return()
endif()

target_include_directories(firmware PRIVATE "${CMAKE_CURRENT_LIST_DIR}/include")
target_compile_definitions(firmware PRIVATE ET_CM33_MESSAGES=1 ET_CM33_MESSAGE_BYTES=${ET_CM33_MESSAGE_BYTES})
target_sources(firmware PRIVATE "${CMAKE_CURRENT_LIST_DIR}/${ET_CM33_MESSAGES}.cpp")

if(ET_CM33_MESSAGES STREQUAL "rpmsg")
  if(NOT EXISTS "${RPMSG_LITE}/rpmsg_lite/rpmsg_lite.c")
    message(FATAL_ERROR "Messages need RPMsg-Lite, and the SDK has none in ${RPMSG_LITE}. "
      "Add the project rpmsg-lite to it, or let et-cm33 fetch the SDK.")
  endif()
  target_sources(firmware PRIVATE
    "${RPMSG_LITE}/common/llist.c"
    "${RPMSG_LITE}/rpmsg_lite/porting/environment/rpmsg_env_bm.c"
    "${RPMSG_LITE}/rpmsg_lite/rpmsg_lite.c"
    "${RPMSG_LITE}/rpmsg_lite/rpmsg_ns.c"
    "${RPMSG_LITE}/virtio/virtqueue.c")
  # Only its unused dump prints, and naming printf there would link stdio and a heap.
  set_property(SOURCE "${RPMSG_LITE}/virtio/virtqueue.c" PROPERTY COMPILE_DEFINITIONS printf=unused_printf)
  target_link_options(firmware PRIVATE -Wl,--wrap=env_tx_callback)
  target_include_directories(firmware PRIVATE "${CMAKE_CURRENT_LIST_DIR}/rpmsg-headers")
  target_include_directories(firmware SYSTEM PRIVATE
    "${RPMSG_LITE}/include" "${RPMSG_LITE}/include/environment/bm")
endif()
