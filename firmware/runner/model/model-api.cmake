# What the runner, apps and the et_cm33::model target of a project have in common.
function(et_cm33_add_model_api target)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  target_sources(${target} PRIVATE
    "${folder}/failure.cpp"
    "${folder}/load.cpp"
    "${folder}/pool.cpp"
    "${folder}/pte.cpp"
    "${folder}/run.cpp")
  # A package that implements model/engine.h itself, as the tests' does, says so.
  if(NOT executorch_PROVIDES_ENGINE)
    target_sources(${target} PRIVATE "${folder}/executorch_engine.cpp" "${folder}/executorch_platform.cpp")
  endif()
endfunction()

function(et_cm33_link_executorch target)
  target_link_libraries(${target} PRIVATE executorch::executorch)
  if(NOT executorch_LOG STREQUAL "full")
    target_compile_definitions(${target} PRIVATE ET_LOG_ENABLED=0)
  endif()
endfunction()
