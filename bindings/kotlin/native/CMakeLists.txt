# The Kotlin library's native halves: NAME.a for cinterop, and a shared library for JNI if jni.h is found.
find_program(LINNET_JAVAC javac)
file(REAL_PATH "${LINNET_JAVAC}" javac)
get_filename_component(java_programs "${javac}" DIRECTORY)
find_path(LINNET_JNI_HEADERS jni.h HINTS "${java_programs}/../include" "$ENV{JAVA_HOME}/include")

add_library(linnet_bridge OBJECT EXCLUDE_FROM_ALL protocol.cpp)
target_link_libraries(linnet_bridge PUBLIC linnet_client)
target_compile_options(linnet_bridge PUBLIC -Os)
linnet_pass_on_objects(linnet_bridge "$<TARGET_OBJECTS:linnet_bridge>")
add_custom_target(kotlin_libraries)

function(linnet_bridge_library name java_class entry layer)
  add_library(${name}_objects OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name}_objects PUBLIC linnet_bridge ${layer})
  add_library(${name} STATIC EXCLUDE_FROM_ALL)
  target_link_libraries(${name} PRIVATE ${name}_objects)
  add_dependencies(kotlin_libraries ${name})
  if(LINNET_JNI_HEADERS AND NOT IOS)
    linnet_shared_library(${name}_jni ${name}_jni "${CMAKE_CURRENT_SOURCE_DIR}/exports.map" SELF_CONTAINED)
    set_target_properties(${name}_jni PROPERTIES EXCLUDE_FROM_ALL ON)
    target_sources(${name}_jni PRIVATE jni.cpp)
    target_compile_definitions(${name}_jni PRIVATE "LINNET_JAVA_CLASS=\"${java_class}\"" LINNET_ENTRY=${entry})
    target_include_directories(${name}_jni SYSTEM PRIVATE "${LINNET_JNI_HEADERS}"
                               "${LINNET_JNI_HEADERS}/$<LOWER_CASE:${CMAKE_SYSTEM_NAME}>")
    target_link_libraries(${name}_jni PRIVATE ${name}_objects)
    add_dependencies(kotlin_libraries ${name}_jni)
  endif()
endfunction()

linnet_bridge_library(linnet_kotlin dev/linnet/bridge/RuntimeJni linnet_bridge_run linnet_api
                      runtime.cpp registry.cpp engine_calls.cpp model_calls.cpp session_calls.cpp)
linnet_bridge_library(linnet_kotlin_import dev/linnet/importing/ImportJni linnet_bridge_import linnet_compiler
                      import.cpp)
