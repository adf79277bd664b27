"""The installed package, moved to where it has no checkout, no build cache and no write access."""

import os
import shutil
import site
import subprocess
import sysconfig
import venv

from livecxx.kernel import bundle

PROGRAM = r"""
import sys
from livecxx.kernel import Session, bundle
assert bundle.ROOT.is_relative_to(sys.prefix)
bundle._MACHINE_INCLUDES = ()  # as on a machine with no C headers
with Session(flags=["-ffast-math", "-Wno-deprecated-declarations"]) as session:
    # A newer glibc has these only for old programs.
    hidden = '''
        volatile double zero = 0;
        (int)exp(zero) + pthread_yield() + (sys_nerr > 100) + strlen(sys_siglist[9])
    '''
    assert session.execute("#include <signal.h>" + hidden).to_python() == 2 + len("Killed")
    session.execute('extern "C" long crc32(long, const char *, unsigned);')
    session.execute('static_assert(__GLIBC_MINOR__ == 28);')
    session.execute('std::cout << "gr\xfc\xdf " << crc32(0, nullptr, 0);')
    print("", session.execute('std::format("{:>3}", std::vector{1, 2}.size())'))
"""


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_read_only_prefix_with_spaces_and_a_bare_environment(tmp_path):
    prefix, home = tmp_path / "my prefix é", tmp_path / "my home"
    venv.create(prefix, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": prefix})
    shutil.copytree(bundle.ROOT.parent, os.path.join(packages, "livecxx"))
    with open(os.path.join(packages, "dependencies.pth"), "w") as file:
        file.write("\n".join(site.getsitepackages()))
    python = prefix / "bin/python"
    subprocess.run([python, "-m", "compileall", "-q", packages], check=True)
    home.mkdir()

    before = files_under(prefix)  # Permissions do not bind root, so look for writes too.
    subprocess.run(["chmod", "-R", "a-w", prefix], check=True)
    try:
        environment = {"HOME": str(home), "LANG": "C", "PATH": "/nonexistent"}
        output = subprocess.check_output([python, "-c", PROGRAM], env=environment, cwd=home)
    finally:
        subprocess.run(["chmod", "-R", "u+w", prefix], check=True)
    assert output.decode() == 'grüß 0 (std::string) "  2"\n'
    assert files_under(prefix) == before


def test_no_binary_looks_outside_the_bundle_for_libraries():
    for binary in [bundle.FRONTEND, *bundle.ROOT.glob("lib/*.so*")]:
        dynamic = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
        for line in dynamic.splitlines():
            if "(RPATH)" in line or "(RUNPATH)" in line:
                folders = line.partition("[")[2].rstrip("]").split(":")
                assert all(folder.startswith("$ORIGIN") for folder in folders), binary
