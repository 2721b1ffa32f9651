# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout's root, and defines how to install and build.
# GANGWAY_PRESET chooses another CMake preset, such as sanitize.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

preset=${GANGWAY_PRESET:-default}
if [ "$preset" = default ]; then
  export GANGWAY_BUILD=$PWD/build
else
  export GANGWAY_BUILD=$PWD/build-$preset
fi

# packages_of GROUP...: those groups of scripts/packages.txt, one package to a line.
packages_of() {
  awk -v groups=" $* " '
    { sub(/#.*/, "") }
    /^\[/ { wanted = index(groups, " " substr($1, 2, length($1) - 2) " "); next }
    wanted { for (word = 1; word <= NF; ++word) print $word }' scripts/packages.txt
}

# install_packages [GROUP...]: installs what is missing of the build's packages and of those groups.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed; scripts/packages.txt lists what is needed." >&2
    return
  fi
  local missing as_root=()
  mapfile -t missing < <(packages_of build "$@" | grep -vxFf <(
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' | awk '$1 == "installed" { print $2 }'))
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One unreachable source of the machine's own must not stop the others from being used.
  "${apt[@]}" update || true
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# Puts the programs of the [unpacked] packages at the end of PATH. Tests that miss one skip, and say so.
unpack_packages() {
  local tools=$GANGWAY_BUILD/tools package
  export PATH=$PATH:$tools/usr/bin
  command -v dpkg-deb >/dev/null || return 0
  mkdir -p "$tools"
  for package in $(packages_of unpacked); do
    [ ! -d "$tools/usr/share/doc/$package" ] || continue
    (cd "$tools" && apt-get -qq download "$package" 2>/dev/null && dpkg-deb --extract "$package"_*.deb . && rm "$package"_*.deb) ||
      echo "Could not fetch $package; the tests that need it will be skipped." >&2
  done
}

# One compiler for each core, but no more than the memory holds at 1.5 GiB each.
compiler_count() {
  awk -v cores="$(nproc)" '/^MemAvailable:/ { fit = int($2 / 1572864); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo
}

# build TARGET...
build() {
  [ -f "$GANGWAY_BUILD/build.ninja" ] || cmake --preset "$preset" --log-level=WARNING >/dev/null
  cmake --build --preset "$preset" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(compiler_count)}" --target "$@"
}
