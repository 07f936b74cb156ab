# CMake includes this after each project() of a user's own project.

include("${CMAKE_CURRENT_LIST_DIR}/link-map.cmake")

# The same sources give the same bytes in any folder.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  add_compile_options(${ET_CM33_PATH_FLAGS})
endif()

# NXP's packaged projects put their results beside their sources, over the user's own.
if(EXECUTABLE_OUTPUT_PATH)
  set(EXECUTABLE_OUTPUT_PATH "${CMAKE_BINARY_DIR}/${CMAKE_BUILD_TYPE}")
  set(LIBRARY_OUTPUT_PATH "${EXECUTABLE_OUTPUT_PATH}")
endif()
