find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)

linnet_layer(cli USES api compiler store
  LINKS CLI11::CLI11 $<IF:$<BOOL:${LINNET_STATIC_PROGRAM}>,fmt::fmt-header-only,fmt::fmt>
  PkgConfig::edit PkgConfig::utf8proc
  EXCLUDE main.cpp)
# Optimising CLI11 would add much to the build, and save little of one parse.
set_source_files_properties("${PROJECT_SOURCE_DIR}/src/cli/arguments.cpp" PROPERTIES COMPILE_OPTIONS -O0
  SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(linnet_program "${PROJECT_SOURCE_DIR}/src/cli/main.cpp")
target_link_libraries(linnet_program PRIVATE linnet_cli)
set_target_properties(linnet_program PROPERTIES OUTPUT_NAME linnet)

if(LINNET_STATIC_PROGRAM)
  target_link_directories(linnet_program PRIVATE ${edit_LIBRARY_DIRS})
  target_link_libraries(linnet_program PRIVATE -static -s ${edit_STATIC_LIBRARIES})
  # They are not where the time goes, and joined files build in half of it.
  set_target_properties(linnet_compiler linnet_store linnet_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
endif()
