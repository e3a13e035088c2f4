# Gives the engine `build_id()`: a digest of the compiler and of the sources that decide speed. Profiles are keyed
# by it. The file runs again as a script whenever one of them changes.
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
set(timed_sources)
foreach(layer platform kernels cache backends engine)
  file(GLOB_RECURSE found "${root}/src/${layer}/*")
  list(APPEND timed_sources ${found})
endforeach()

if(CMAKE_SCRIPT_MODE_FILE)
  set(digests "${COMPILER}")
  foreach(source IN LISTS timed_sources)
    file(SHA256 "${source}" digest)
    string(APPEND digests "${digest}")
  endforeach()
  string(SHA256 digest "${digests}")
  string(SUBSTRING "${digest}" 0 16 digest)
  file(WRITE "${OUTPUT}" "namespace linnet {\nconst char* build_id() { return \"${digest}\"; }\n}\n")
  return()
endif()

set(output "${PROJECT_BINARY_DIR}/embedded/build_id.cpp")
add_custom_command(OUTPUT "${output}" DEPENDS ${timed_sources} VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_BUILD_TYPE}"
          -P "${CMAKE_CURRENT_LIST_FILE}")
target_sources(linnet_engine PRIVATE "${output}")
set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
