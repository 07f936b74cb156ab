# The model API for a user's own project. build-firmware writes the package that includes this.
#
#   find_package(et_cm33 CONFIG REQUIRED)
#   target_link_libraries(app PRIVATE et_cm33::model et_cm33::npu)
if(TARGET et_cm33::model)
  return()
endif()
enable_language(C CXX ASM)
# A C project now links as C++.
include("${CMAKE_CURRENT_LIST_DIR}/../../project/link-map.cmake")
find_package(executorch CONFIG REQUIRED)
include("${CMAKE_CURRENT_LIST_DIR}/model-api.cmake")
get_filename_component(_et_cm33_root "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

# Objects, not an archive: they replace weak functions of ExecuTorch's that nothing else names.
add_library(et_cm33_model OBJECT
  "${_et_cm33_root}/core/crc32.cpp"
  "${_et_cm33_root}/core/frames.cpp"
  "${_et_cm33_root}/core/line.cpp"
  "${_et_cm33_root}/model/standalone.cpp"
  "${ET_CM33_GENERATED}/image.S"
  "${ET_CM33_GENERATED}/models.c")
add_library(et_cm33::model ALIAS et_cm33_model)
et_cm33_add_model_api(et_cm33_model)

function(_et_cm33_set_up target)
  et_cm33_link_executorch(${target})
  set_target_properties(${target} PROPERTIES C_STANDARD 11 CXX_STANDARD 17)
  # Ahead of the project's own folders, which may have a config.h too.
  target_include_directories(${target} BEFORE
    PRIVATE "${ET_CM33_GENERATED}" "${_et_cm33_root}"
    PUBLIC "${ET_CM33_GENERATED}/include" "${_et_cm33_root}/include")
  target_compile_definitions(${target} PRIVATE ET_CM33_NPU=${ET_CM33_NPU})
  target_compile_options(${target} PRIVATE ${ET_CM33_MODEL_FLAGS} -w "-I${ET_CM33_GENERATED}"
    "$<$<COMPILE_LANGUAGE:CXX>:${ET_CM33_CXX_FLAGS}>")
endfunction()
_et_cm33_set_up(et_cm33_model)

# Empty when no model uses the NPU, so that one project serves every board and backend.
if(ET_CM33_NPU_SCRIPT)
  include("${ET_CM33_NPU_SCRIPT}")
  add_library(et_cm33_npu OBJECT "${_et_cm33_root}/model/standalone_npu.cpp" ${ET_CM33_NPU_PROJECT_SOURCES})
  et_cm33_add_device_headers(et_cm33_npu)
  et_cm33_add_npu(et_cm33_npu)
  _et_cm33_set_up(et_cm33_npu)
else()
  add_library(et_cm33_npu INTERFACE)
endif()
add_library(et_cm33::npu ALIAS et_cm33_npu)
