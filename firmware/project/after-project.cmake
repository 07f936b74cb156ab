# CMake includes this after each project() of a user's own project.

# First on the command line, so that a project's own -Map wins.
foreach(language C CXX ASM)
  if(NOT CMAKE_${language}_LINK_EXECUTABLE MATCHES "-Map|^$")
    string(REPLACE "<CMAKE_${language}_COMPILER>" "<CMAKE_${language}_COMPILER> -Xlinker -Map=<TARGET>.map"
      CMAKE_${language}_LINK_EXECUTABLE "${CMAKE_${language}_LINK_EXECUTABLE}")
  endif()
endforeach()

# The same sources give the same bytes in any folder.
if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  add_compile_options(${ET_CM33_PATH_FLAGS})
endif()

# NXP's packaged projects put their results beside their sources, over the user's own.
if(EXECUTABLE_OUTPUT_PATH)
  set(EXECUTABLE_OUTPUT_PATH "${CMAKE_BINARY_DIR}/${CMAKE_BUILD_TYPE}")
  set(LIBRARY_OUTPUT_PATH "${EXECUTABLE_OUTPUT_PATH}")
endif()
