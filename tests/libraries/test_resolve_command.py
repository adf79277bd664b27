"""``livecxx resolve``."""

import json
import subprocess
import sys


def resolve(*arguments):
    command = [sys.executable, "-P", "-m", "livecxx.kernel", "resolve", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_prints_each_symbol_and_fails_if_one_is_unresolved(shop):
    library = shop.shared("lib/libf.so", ["f"])
    result = resolve("-L", library.parent, "f", "absent")
    assert (result.returncode, result.stdout) == (1, f"f\t{library}\n")
    assert "absent" in result.stderr
    as_json = resolve("-L", library.parent, "--json", "f", "absent")
    assert json.loads(as_json.stdout) == {"f": str(library), "absent": None}


def test_all_lists_the_candidates_in_rank_order(shop):
    library = shop.shared("lib/libmine.so", ["deflate"])
    result = resolve("-L", library.parent, "--all", "deflate")
    assert result.returncode == 0
    assert result.stdout.startswith(f"deflate\t{library}\n")
    assert "libz.so" in result.stdout


def test_a_header_settles_the_choice():
    assert "libGLESv1_CM.so" in resolve("--header", "GLES/gl.h", "glFogx").stdout
    assert "cannot find the header absent.h" in resolve("--header", "absent.h", "f").stderr
