#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of Linnet's libraries into build/arm64-libraries. apt gets lists of its own
# for this, so it needs no root, and the host's packages and architectures stay as they are.
source "$(dirname "$0")/common.sh"

root="$PWD/build/arm64-libraries"
packages=(libsodium-dev libutf8proc-dev libpcre2-dev libgtest-dev libgmock-dev libbenchmark-dev libfmt-dev
  libedit-dev libncurses-dev libbsd-dev libmd-dev)
[[ $(cat "$root/complete" 2>/dev/null) != "${packages[*]}" ]] || exit 0
have apt-get || die "the arm64 libraries come from Debian's packages, and there is no apt-get"

say "Fetching arm64 libraries: ${packages[*]}"
rm -rf "$root" build/arm64 # What was configured for other libraries goes too.
mkdir -p "$root/apt/lists/partial"
cd "$root/apt"
touch status
options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
  -o Acquire::IndexTargets::deb::DEP-11::DefaultEnabled=false -o APT::Sandbox::User="$(id -un)"
  -o Dir::State::Lists="$PWD/lists" -o Dir::State::Status="$PWD/status" -o Dir::Cache="$PWD")
apt-get "${options[@]}" -qq update || say "The package lists could not all be fetched; trying with those at hand"
# The packages of the shared libraries have a version in their names, which differs between releases.
shared=($(apt-cache "${options[@]}" depends "${packages[@]}" |
  awk '$1 == "Depends:" && $2 ~ /^lib(sodium|utf8proc|pcre2-8|benchmark|fmt[0-9])/ { print $2 }'))
apt-get "${options[@]}" -qq download "${packages[@]}" "${shared[@]}"
for package in *.deb; do dpkg-deb --extract "$package" "$root"; done
cd "$root"
rm -rf apt
echo "${packages[*]}" >complete
