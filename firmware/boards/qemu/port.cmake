set(port "${CMAKE_CURRENT_LIST_DIR}")
target_sources(firmware PRIVATE "${port}/board.c" "${port}/startup.c")
set(ET_CM33_LINKER_SCRIPT "${port}/memory.ld")
