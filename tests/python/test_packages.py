"""Uses a release from outside the checkout, as an app would. `make test-packages` selects these."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile

import pytest
from conftest import ROOT
from library_support import declared_in, exported_by

pytestmark = pytest.mark.packages
QUESTION = "What is the capital of France?"


def run(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "release"
    run(ROOT / "scripts" / "release.sh", folder)
    return folder


@pytest.fixture(scope="module")
def prefix(release):
    """The tarball, unpacked where it was not built for."""
    with tarfile.open(next(release.glob("*.tar.gz"))) as tarball:
        tarball.extractall(release.parent / "a prefix")
    return next((release.parent / "a prefix").iterdir())


@pytest.fixture(scope="module")
def model(stocked):
    """The example samples, but top-p leaves this model no choice until it has named the city."""
    return stocked.home.parent / "smol.linnet"


def build_app(folder, finding, library, *options):
    shutil.copy(ROOT / "examples" / "chat.c", folder)
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.22)\nproject(app C)\n{finding}\n"
        f"add_executable(app chat.c)\ntarget_link_libraries(app {library})\n"
    )
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build", "--parallel", str(os.cpu_count()), "--target", "app")
    return folder / "build" / "app"


def test_the_release_has_checksums_and_notices(release):
    listed = dict(line.split("  ", 1)[::-1] for line in (release / "SHA256SUMS").read_text().splitlines())
    files = [path for path in release.rglob("*") if path.is_file() and path.name != "SHA256SUMS"]
    assert listed == {
        str(path.relative_to(release)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }
    for library in ("libsodium", "libutf8proc", "libpcre2", "nlohmann-json3"):
        assert "Copyright" in (release / "licences" / library).read_text()
    assert list(release.glob("maven/dev/linnet/linnet-jvm/*/*.jar"))
    assert "statically linked" in run("file", next(release.glob("*-arm64-static")))


def test_the_deb_chats(release, stocked, tmp_path):
    package = next(release.glob("*.deb"))
    assert "Inst linnet " in run("apt-get", "install", "--simulate", package)
    run("dpkg-deb", "--extract", package, tmp_path)
    program = tmp_path / "usr" / "bin" / "linnet"
    answer = run(
        program, "run", "smol", QUESTION, "--temperature", "0", env=stocked.environment, cwd=tmp_path
    )
    assert "Paris" in answer


@pytest.mark.parametrize("library", ["linnet::linnet", "linnet::linnet_static", "linnet::compiler"])
def test_cmake_finds_the_package(prefix, model, tmp_path, library):
    app = build_app(tmp_path, "find_package(linnet 0.1 REQUIRED)", library, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "Paris" in run(app, model, QUESTION)


@pytest.mark.parametrize("linking", [[], ["--static"]])
def test_pkg_config_finds_it(prefix, model, tmp_path, linking):
    found = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", *linking, "linnet", env=found))
    run("cc", ROOT / "examples" / "chat.c", *linking, *flags, "-o", tmp_path / "app")
    libraries = {} if linking else {"LD_LIBRARY_PATH": str(prefix / "lib")}
    assert "Paris" in run(tmp_path / "app", model, QUESTION, env=libraries)


def test_cmake_fetches_it_from_git(build, model, tmp_path):
    origin, app = tmp_path / "origin", tmp_path / "app"
    app.mkdir()
    for name in ("cmake", "include", "src"):
        shutil.copytree(ROOT / name, origin / name)
    shutil.copy(ROOT / "CMakeLists.txt", origin)
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "All")):
        run(*git, *step)
    finding = (
        "include(FetchContent)\n"
        f"FetchContent_Declare(linnet GIT_REPOSITORY {origin.as_uri()} GIT_TAG main)\n"
        "FetchContent_MakeAvailable(linnet)"
    )
    quickly = ("-DCMAKE_BUILD_TYPE=Plain", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    program = build_app(app, finding, "linnet::linnet", *quickly, f"-DLINNET_TIERS_FROM={build}")
    assert "Paris" in run(program, model, QUESTION)


def test_the_arm64_runtime_is_small_and_whole(release):
    library = next(release.glob("liblinnet-*-arm64.so"))
    assert library.stat().st_size < 3_000_000
    headers = run("aarch64-linux-gnu-readelf", "--wide", "--dynamic", "--segments", library)
    assert set(re.findall(r"NEEDED.*\[(\w+)", headers)) <= {"libc", "libm", "ld"}
    assert min(int(size, 16) for size in re.findall(r"LOAD .* (0x\w+)\n", headers)) >= 16384
    assert exported_by(library, "aarch64-linux-gnu-nm") == declared_in("linnet.h")


def test_the_arm64_runtime_chats_under_emulation(release, model, tmp_path):
    shutil.copy(next(release.glob("liblinnet-*-arm64.so")), tmp_path / "liblinnet.so.0")
    app, source = tmp_path / "app", ROOT / "examples" / "chat.c"
    run("aarch64-linux-gnu-gcc", source, "-I", ROOT / "include", tmp_path / "liblinnet.so.0", "-o", app)
    emulator = ("qemu-aarch64", "-cpu", "cortex-a76", "-L", "/usr/aarch64-linux-gnu")
    assert "Paris" in run(*emulator, "-E", f"LD_LIBRARY_PATH={tmp_path}", app, model, QUESTION)


def clang(language, *arguments):
    run(sys.executable, "-m", "ziglang", language, "-target", "aarch64-macos.13.3", "-Werror", *arguments)


def test_the_platform_code_compiles_for_apple(tmp_path):
    sources = sorted((ROOT / "src" / "platform").glob("*.cpp"))
    (tmp_path / "platform.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    includes = ("-I", ROOT / "src", "-I", tmp_path)
    (tmp_path / "nlohmann").symlink_to("/usr/include/nlohmann")
    clang("c++", "-std=c++20", *includes, "-c", tmp_path / "platform.cpp", "-o", tmp_path / "platform.o")
    assert b"_sysctlbyname" in (tmp_path / "platform.o").read_bytes()


def test_clang_imports_the_module(prefix, tmp_path):
    (tmp_path / "app.m").write_text("@import CLinnet;\nint main(void) { return !linnet_version(); }\n")
    modules = ("-fmodules", f"-fmodules-cache-path={tmp_path}", "-I", prefix / "include" / "linnet")
    clang("cc", *modules, "-c", tmp_path / "app.m", "-o", tmp_path / "app.o")
    assert b"_linnet_version" in (tmp_path / "app.o").read_bytes()
