# liblinnet and liblinnet_compiler, each shared and static, and their installation.
include(GNUInstallDirs)

function(linnet_library name layer)
  add_library(${name}_shared SHARED)
  add_library(${name}_static STATIC)
  foreach(target ${name}_shared ${name}_static)
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${target} PRIVATE ${layer})
    target_include_directories(${target} INTERFACE "${PROJECT_SOURCE_DIR}/include")
  endforeach()
  set_target_properties(${name}_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(NOT APPLE)
    # Hidden visibility leaves the standard library's templates exported. Phones have 16 KiB pages.
    target_link_options(${name}_shared PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map"
                        "LINKER:-z,max-page-size=16384" "LINKER:-Bsymbolic")
  endif()
  install(TARGETS ${name}_shared ${name}_static)
endfunction()

linnet_library(linnet linnet_api)
linnet_library(linnet_compiler linnet_compiler)
install(DIRECTORY include/linnet TYPE INCLUDE)

foreach(example chat agent)
  add_executable(${example}_example examples/${example}.c)
  target_compile_options(${example}_example PRIVATE -pedantic)
  target_link_libraries(${example}_example PRIVATE linnet_shared)
endforeach()
