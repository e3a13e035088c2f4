# Each accelerator needs only headers and tools to build, and opens its library at run time. Without them, or in
# a static program, a stub takes its place.
option(LINNET_VULKAN "Build the Vulkan back end, if glslc and Vulkan's headers are found" ON)
option(LINNET_ONNX "Build the NPU back end, if ONNX Runtime's C header (1.24 or later) is found" ON)

linnet_layer(backends USES cache text LINKS ${CMAKE_DL_LIBS} EXCLUDE vulkan/ onnx/ absent/)
add_library(linnet_accelerators OBJECT EXCLUDE_FROM_ALL)
add_library(linnet_no_accelerators OBJECT EXCLUDE_FROM_ALL src/backends/absent/vulkan.cpp src/backends/absent/onnx.cpp)
target_link_libraries(linnet_accelerators PRIVATE linnet_backends)
target_link_libraries(linnet_no_accelerators PRIVATE linnet_backends)
linnet_pass_on_objects(linnet_backends "$<IF:$<BOOL:$<TARGET_PROPERTY:LINNET_IS_STATIC>>,\
$<TARGET_OBJECTS:linnet_no_accelerators>,$<TARGET_OBJECTS:linnet_accelerators>>")

if(LINNET_VULKAN)
  find_program(LINNET_GLSLC glslc)
  find_path(LINNET_VULKAN_HEADERS vulkan/vulkan_core.h)
  if(LINNET_GLSLC AND LINNET_VULKAN_HEADERS)
    set(has_vulkan ON)
  endif()
endif()
if(LINNET_ONNX)
  find_path(LINNET_ONNX_HEADERS onnxruntime_c_api.h HINTS ENV LINNET_ONNX_PREFIX NO_CMAKE_FIND_ROOT_PATH
    PATH_SUFFIXES onnxruntime include/onnxruntime include/onnxruntime/core/session)
  if(LINNET_ONNX_HEADERS)
    set(has_onnx ON)
    target_include_directories(linnet_accelerators SYSTEM PRIVATE "${LINNET_ONNX_HEADERS}")
  endif()
endif()
foreach(name vulkan onnx)
  set(sources src/backends/absent/${name}.cpp)
  if(has_${name})
    file(GLOB sources CONFIGURE_DEPENDS src/backends/${name}/*.cpp)
  endif()
  target_sources(linnet_accelerators PRIVATE ${sources})
endforeach()

add_custom_target(linnet_shaders)
if(NOT has_vulkan)
  return()
endif()

# Makes NAME.inc, which holds SPIR-V as a C initialiser.
set(shader_folder "${PROJECT_SOURCE_DIR}/src/backends/vulkan/shaders")
set(spirv_folder "${PROJECT_BINARY_DIR}/spirv")
file(MAKE_DIRECTORY "${spirv_folder}")
file(GLOB shader_includes CONFIGURE_DEPENDS "${shader_folder}/*.glsl")
macro(linnet_shader name source)
  add_custom_command(OUTPUT "${spirv_folder}/${name}.inc" VERBATIM
    DEPENDS "${shader_folder}/${source}.comp" ${shader_includes}
    COMMAND "${LINNET_GLSLC}" --target-env=vulkan1.1 -O -Werror -mfmt=c ${ARGN} "${shader_folder}/${source}.comp"
            -o "${spirv_folder}/${name}.inc")
  list(APPEND spirv "${spirv_folder}/${name}.inc")
endmacro()
foreach(shader transform norm cache_write attention gemm gemv gate)
  linnet_shader(${shader} ${shader})
endforeach()
foreach(shader transform norm cache_write attention gemm)
  linnet_shader(${shader}_faster ${shader} -DFASTER)
endforeach()
target_sources(linnet_shaders PRIVATE ${spirv})
add_dependencies(linnet_accelerators linnet_shaders)
target_include_directories(linnet_accelerators SYSTEM PRIVATE "${LINNET_VULKAN_HEADERS}" "${spirv_folder}")
