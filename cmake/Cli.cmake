find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 REQUIRED)
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)

linnet_layer(cli USES api compiler store LINKS CLI11::CLI11 fmt::fmt PkgConfig::edit PkgConfig::utf8proc
  EXCLUDE main.cpp)
# Optimising CLI11 would add much to the build, and save little of one parse.
set_source_files_properties("${PROJECT_SOURCE_DIR}/src/cli/arguments.cpp" PROPERTIES COMPILE_OPTIONS -O0)

add_executable(linnet_program "${PROJECT_SOURCE_DIR}/src/cli/main.cpp")
target_link_libraries(linnet_program PRIVATE linnet_cli)
set_target_properties(linnet_program PROPERTIES OUTPUT_NAME linnet)
