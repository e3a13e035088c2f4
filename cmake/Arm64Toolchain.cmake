# Cross-builds for 64-bit Arm Linux with Debian's compiler, against what scripts/arm_libraries.sh unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
# Silences notes on how GCC 10 changed the passing of some arguments.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)

get_filename_component(libraries "${CMAKE_CURRENT_LIST_DIR}/../build/arm64-libraries" ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH "${libraries}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE BOTH) # nlohmann-json is only headers, so the host's will do.
set(CMAKE_BUILD_RPATH "${libraries}/usr/lib/aarch64-linux-gnu")
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${libraries}")
set(ENV{PKG_CONFIG_LIBDIR} "${libraries}/usr/lib/aarch64-linux-gnu/pkgconfig")
# So is Beast, but Debian keeps Boost's description with the host's libraries.
file(GLOB host_packages /usr/lib/*/cmake)
list(APPEND CMAKE_PREFIX_PATH ${host_packages})
