target_sources(firmware PRIVATE "${ET_CM33_PORT}/board.c" "${ET_CM33_PLAIN_STARTUP}")
set(ET_CM33_LINKER_SCRIPT "${ET_CM33_PORT}/memory.ld")
