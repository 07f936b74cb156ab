# Asks CMake to describe the targets, which is how build-firmware finds a project's ELF and map.
file(WRITE "${ET_CM33_BUILD_FOLDER}/.cmake/api/v1/query/codemodel-v2" "")
