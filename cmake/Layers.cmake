# linnet_layer(NAME [USES layer...] [LINKS target...]) makes src/NAME the object library linnet_NAME.
# Its include path holds links to its own folder and to those it USES, so a wrong-way include does not compile.
function(linnet_layer name)
  cmake_parse_arguments(LAYER "" "" "USES;LINKS;EXCLUDE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  foreach(pattern IN LISTS LAYER_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/src/${name}/${pattern}")
  endforeach()
  set(view "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${name}" "${view}/${name}" SYMBOLIC)
  add_library(linnet_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(linnet_${name} PUBLIC "${view}")
  list(TRANSFORM LAYER_USES PREPEND linnet_)
  target_link_libraries(linnet_${name} PUBLIC ${LAYER_USES} ${LAYER_LINKS})
  linnet_pass_on_objects(linnet_${name} "$<TARGET_OBJECTS:linnet_${name}>")
endfunction()

# Whatever is finally linked gets the objects of every layer below it.
function(linnet_pass_on_objects layer objects)
  target_sources(${layer} INTERFACE "$<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,OBJECT_LIBRARY>>:${objects}>")
endfunction()

# Lets the target's sources write `#include "NAME.inc"` for the text of a file as a string literal.
function(linnet_embed_text target path)
  get_filename_component(name "${path}" NAME)
  file(READ "${path}" text)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/embedded/${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  target_include_directories(${target} PRIVATE "${PROJECT_BINARY_DIR}/embedded")
endfunction()
