"""Headers that find their package, cling's pragmas in headers, and headers that are too old."""


def package(shop, name, folder, cflags=""):
    description = (
        f"Name: {name}\nDescription: d\nVersion: 1\nCflags: -I{shop.root}/{folder} {cflags}\n"
    )
    shop.file(f"pc/{name}.pc", f"{description}Libs: -L{shop.root}/opt/lib -l{name}\n")


def test_the_one_package_that_has_a_header_is_used(run_alone, shop):
    shop.shared("opt/lib/libwidget.so", "int answer(void) { return 7; }")
    shop.file("opt/widget-1/widget.h", 'extern "C" int answer();\nint scale = SCALE;')
    shop.file("opt/gear-1/gear.h", "#include <widget.h>")
    package(shop, "widget", "opt/widget-1", "-DSCALE=6 -std=c++11")
    package(shop, "widget-extras", "opt/widget-1")
    package(shop, "gear", "opt/gear-1")
    run_alone.session.setenv("PKG_CONFIG_PATH", str(shop.root / "pc"))
    outcome = run_alone("#include <gear.h>\nanswer() * scale")
    assert outcome.result == "(int) 42"
    assert "package gear for gear.h\nUsing the package widget for widget.h" in outcome.said
    assert "c++11" not in run_alone("%flags").stdout
    assert "file not found" in run_alone.fails("#include <absent.h>")


def test_several_packages_are_named_and_none_is_chosen(run_alone, shop):
    for version in (1, 2):
        shop.file(f"opt/w{version}/widget.h", f"int version = {version};")
        package(shop, f"widget{version}", f"opt/w{version}")
    shop.shared("opt/lib/libwidget2.so", ["unused"])
    run_alone.session.setenv("PKG_CONFIG_PATH", str(shop.root / "pc"))
    assert "%pkg widget1 or %pkg widget2" in run_alone.fails("#include <widget.h>")
    assert run_alone("%pkg widget2\n#include <widget.h>\nversion").result == "(int) 2"


def test_a_header_uses_the_folders_that_its_own_pragmas_add(run_alone, shop):
    shop.shared("kit/lib/libkit.so", "int version(void) { return 31; }")
    shop.file("kit/include/kit.h", 'extern "C" int version();')
    shop.file(
        "kit/setup.h",
        '#pragma cling add_include_path("include", "/of/another/machine")\n'
        '#pragma cling add_library_path("$KIT/lib")\n#pragma cling load("kit")\n'
        '#if 0\n#pragma cling load("never")\n#endif\n#include <kit.h>\n',
    )
    run_alone.session.setenv("KIT", str(shop.root / "kit"))
    assert run_alone('#include "kit/setup.h"\nversion()').result == "(int) 31"
    assert "libkit.so  on request" in run_alone("%libs").stdout
    shop.file("bad.h", '#pragma cling load("absent")')
    assert "cannot load absent" in run_alone.fails('#include "bad.h"')


def test_a_library_that_is_too_old_for_clang_is_said_to_be(run_alone, shop):
    old = "enum Kind { A, B };\ntemplate <Kind K> struct Is {};\nusing Before = Is<Kind(-1)>;"
    shop.file("system/old.h", old)
    shop.file("system/broken.h", "int broken = undeclared;")
    run_alone("%flags -isystem system")
    assert "Clang 22 is stricter" in run_alone.fails("#include <old.h>")
    assert "stricter" not in run_alone.fails("#include <broken.h>")
    assert "stricter" not in run_alone.fails(old)
