#!/usr/bin/env bash
# Usage: release.sh [FOLDER]
# Gathers what is shipped, with licence notices and checksums. It takes in the AARs and the XCFramework if
# scripts/android.sh and scripts/apple.sh have built them.
source "$(dirname "$0")/common.sh"

version=$(sed -n 's/^project(linnet VERSION \([^ ]*\).*/\1/p' CMakeLists.txt)
folder=$(realpath -m "${1:-build/linnet-$version}")
[[ ! -e $folder ]] || die "$folder exists; remove it, or name another folder"
mkdir -p "$(dirname "$folder")"
draft=$(mktemp -d "$folder.XXXXXX")
trap 'rm -rf "$draft"' EXIT

scripts/packages.sh packages
scripts/build.sh installed
cpack --config build/release/CPackConfig.cmake -B "$draft" >&2
rm -r "$draft/_CPack_Packages"

scripts/arm.sh --configure
cmake --build build/arm64 --parallel "$jobs_at_once" --target linnet_program linnet_shared
cp build/arm64/bin/linnet "$draft/linnet-$version-linux-arm64-static"
cp build/arm64/lib/liblinnet.so "$draft/liblinnet-$version-linux-arm64.so"

scripts/gradle.sh --native publish -Prepository="$draft/maven"
if [[ -d build/apple/CLinnet.xcframework ]]; then cp -R build/apple/CLinnet.xcframework "$draft"; fi

# Whatever is linked or compiled into any of the above, by its Debian package.
mkdir "$draft/licences"
cp LICENSE "$draft/licences/linnet"
boost=$(dpkg-query --search /usr/include/boost/version.hpp | cut -d: -f1)
for package in libsodium-dev libutf8proc-dev libpcre2-dev nlohmann-json3-dev libvulkan-dev libcli11-dev libfmt-dev \
  "$boost" libedit-dev libncurses-dev libbsd-dev libmd-dev libc6-dev libstdc++6; do
  cp "/usr/share/doc/$package/copyright" "$draft/licences/${package%-dev}"
done
cp -RL /usr/share/common-licenses "$draft/licences"
onnx=$(sed -n 's/^LINNET_ONNX_HEADERS:PATH=//p' build/release/CMakeCache.txt)
if [[ -d $onnx ]]; then head -n 2 "$onnx/onnxruntime_c_api.h" >"$draft/licences/onnxruntime"; fi

(cd "$draft" && find . -type f ! -name SHA256SUMS -printf '%P\0' | sort -z | xargs -0 sha256sum >SHA256SUMS)
chmod 755 "$draft"
mv "$draft" "$folder"
say "The release is in $folder"
