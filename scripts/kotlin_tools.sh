#!/usr/bin/env bash
# Usage: kotlin_tools.sh gradle|native|ktlint
# Prints the folder of Gradle, the Kotlin/Native compiler or ktlint, and fetches it if need be. They are kept outside
# the tree. Kotlin/Native is pointed at conda-forge's LLVM and the system's C library, so it downloads nothing more.
source "$(dirname "$0")/common.sh"

version_of() { sed -n "s/^$1 = \"\(.*\)\"/\1/p" bindings/kotlin/gradle/libs.versions.toml; }

conda() {
  have micromamba || die "this fetches from conda-forge, and there is no micromamba. Install that, or Gradle 9"
  micromamba create -y -q -c conda-forge -p "$@"
}

# Usage: fetch COORDINATES
fetch() {
  "$(scripts/kotlin_tools.sh gradle)/bin/gradle" --quiet --no-daemon -p bindings/kotlin/tools \
    -Pcoordinates="$1" -Pinto="$folder" fetch
}

install_gradle() { conda "$folder" --no-deps gradle=9.3.1; }

install_ktlint() { fetch "com.pinterest.ktlint:ktlint-cli:$(version_of ktlint):all@jar"; }

install_native() {
  local llvm="$folder/llvm" triple=x86_64-linux-gnu
  fetch "org.jetbrains.kotlin:kotlin-native-prebuilt:$(version_of kotlin):linux-x86_64@tar.gz"
  tar -xzf "$folder"/*.tar.gz -C "$folder" --strip-components=1
  rm "$folder"/*.tar.gz
  conda "$llvm" clangxx=21 libclang=21 lld=21 llvm-tools=21
  mkdir "$folder/links" # For LD_LIBRARY_PATH: cinterop asks for libclang by another name.
  ln -s "$llvm/lib/libclang.so.13" "$folder/links/libclang.so.21.1"
  cat >>"$folder/konan/konan.properties" <<PROPERTIES

airplaneMode=true
llvmHome.linux_x64=$llvm
libffiDir.linux_x64=/usr
dependencies.linux_x64=
gccToolchain.linux_x64=/usr
targetToolchain.linux_x64=/usr
targetSysRoot.linux_x64=/
libGcc.linux_x64=$(dirname "$(gcc -print-libgcc-file-name)" | cut -c2-)
crtFilesLocation.linux_x64=usr/lib/$triple
abiSpecificLibraries.linux_x64=usr/lib/$triple
linker.linux_x64=$llvm/bin/ld.lld
clangNooptFlags.linux_x64=-O0
PROPERTIES
}

case "${1:-}" in
  gradle)
    if ! have micromamba && have gradle; then dirname "$(dirname "$(command -v gradle)")" && exit; fi
    folder=gradle-9.3.1
    ;;
  native) folder="kotlin-native-$(version_of kotlin)" ;;
  ktlint) folder="ktlint-$(version_of ktlint)" ;;
  *) die "usage: kotlin_tools.sh gradle|native|ktlint" ;;
esac
folder="$cache_folder/$folder"
install_once "$folder" "install_$1"
echo "$folder"
