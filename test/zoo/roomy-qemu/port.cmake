include("${CMAKE_CURRENT_LIST_DIR}/../../../firmware/boards/qemu/port.cmake")
set(ET_CM33_LINKER_SCRIPT "${CMAKE_CURRENT_LIST_DIR}/memory.ld")
