"""Flags that change only code, and the listings of earlier functions."""

SUM = "double {name}(double *p, int n) {{ return std::accumulate(p, p + n, 0.0); }}"
IS_NAN = "bool {name}(double x) {{ return std::not_equal_to<double>()(x, x); }}"


def test_fast_math_is_for_later_functions_and_the_templates_that_they_call(run_alone):
    run = run_alone
    run(SUM.format(name="strict") + IS_NAN.format(name="before"))
    assert run("%flags -ffast-math").said == ""
    run(SUM.format(name="fast") + IS_NAN.format(name="during") + "int macro = __FAST_MATH__;")
    assert "fadd fast <" in run("%ir fast").stdout
    assert "fadd double" in run("%ir strict").stdout
    assert "fast" not in run("%ir strict").stdout
    run("%flags -fno-fast-math\n" + IS_NAN.format(name="after"))
    run("volatile double x = NAN;")
    loop = "for (int i = 0; i < 1; ++i) std::cout << before(x) << during(x) << after(x);"
    assert run(loop).stdout == "101"
    assert "__FAST_MATH__" in run.fails("__FAST_MATH__")


def test_a_cell_that_is_run_again_takes_the_new_flags(run_alone):
    run = run_alone
    cell = "double same(double x) { return (x + 1e30) - 1e30; }\ndouble (*held)(double) = same;"
    assert run(f"{cell}\nheld(1)").result == "(double) 0.0"
    run("%flags -Ofast")
    assert run("held(1)").result == "(double) 0.0"
    assert run(f"{cell}\nheld(1)").result == "(double) 1.0"
    assert run.session.optimisation == 3


def test_loops_follow_their_flags(run_alone):
    run = run_alone
    loop = "void {}(int *p) {{ for (int i = 0; i < 1024; ++i) p[i] += 3; }}"
    run(loop.format("wide") + "\n%flags -fno-tree-vectorize\n" + loop.format("unrolled"))
    run("%flags -fno-unroll-loops\n" + loop.format("plain"))
    assert " x i32>" in run("%ir wide").stdout
    assert run("%ir unrolled").stdout.count("store i32") > 1
    assert run("%ir plain").stdout.count("store i32") == 1


def test_remarks_come_with_the_definition(run_alone):
    run = run_alone
    cell = "void {}(int *p, int n) {{\n  for (int i = 0; i < n; ++i) p[i] *= 3;\n}}"
    assert "regular expression" in run.fails("%flags -Rpass=(")
    run("%flags -Rpass=loop-vectorize")
    assert run(cell.format("triple")).said.startswith("In[3]:2: remark: vectorized loop")
    assert "undeclared" in run.fails("nothing")
    run("%flags -Rno-pass")
    assert run(cell.format("again")).said == ""


def test_listings_of_earlier_functions(run):
    run("""
        namespace geo { int scale(int n) { return 9 * n; } double scale(double x) { return -x; } }
        struct Box { int side; int area() const { return side * side; } };
        inline int rescale(int n) noexcept { return n + 1234; }
        template <class T> T half(T t) { return t / 2; }
    """)
    assert "once something calls it" in run.fails("%asm half")
    run("half(8L) + geo::scale(1);")
    assert "half<long>(long)" in run("%asm half").stdout
    both = run("%asm scale").stdout
    assert [name in both for name in ("scale(int)", "scale(double)", "rescale")] == [1, 1, 0]
    assert "double" not in run("%asm geo::scale(int)").stdout
    assert "Box::area() const" in run("%asm Box").stdout == run("%asm Box::area").stdout
    assert "1234" in run("%ir rescale").stdout
    run("int geo::scale(int n) { return n + 4321; }")
    listing = run("%asm scale(int)").stdout
    assert (listing.count("scale(int):"), "4321" in listing) == (1, True)
    assert "no cell has defined a function absent" in run.fails("%asm absent")
    assert "Usage" in run.fails("%ir")
    assert run("geo::scale(0)").result == "(int) 4321"
