set(port "${CMAKE_CURRENT_LIST_DIR}")
target_sources(firmware PRIVATE "${port}/board.c" "${ET_CM33_PLAIN_STARTUP}")
set(ET_CM33_LINKER_SCRIPT "${port}/memory.ld")
