# Makes each link of the languages that are enabled so far write a map.
# First on the command line, so that a project's own -Map wins.
foreach(language C CXX ASM)
  if(NOT CMAKE_${language}_LINK_EXECUTABLE MATCHES "-Map|^$")
    string(REPLACE "<CMAKE_${language}_COMPILER>" "<CMAKE_${language}_COMPILER> -Xlinker -Map=<TARGET>.map"
      CMAKE_${language}_LINK_EXECUTABLE "${CMAKE_${language}_LINK_EXECUTABLE}")
  endif()
endforeach()
