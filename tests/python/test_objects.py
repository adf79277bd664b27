"""The proxies of ``cxx``."""

import copy
import gc

import numpy as np
from expecting import raises


def test_a_proxy_has_fields_and_methods(cpp, cxx):
    cpp("""struct Base { int id = 1; virtual int sides() const { return 0; } virtual ~Base() {} };
        struct Inner { double x = 0; unsigned bits : 3 = 0; };
        class Shape : public Base { int secret = 0; public:
          Inner inner; static inline int count = 4;
          int sides() const override { return 4; }
          Shape &grow(double by = 1) { inner.x += by; return *this; }
          Inner &part() { return inner; }
          template <class T> T as() const { return T(inner.x); } };
        Shape shape; int sides_of(const Base *b) { return b->sides(); }""")
    shape = cxx.shape
    shape.inner.x = 1.5
    assert shape.grow().grow(2) is shape
    shape.part().bits = 5
    assert cpp("shape.inner") == "{ x = 4.5, bits = 5 }"
    assert (shape.id, cxx.sides_of(shape), cxx.Shape.count) == (1, 4, 4)
    assert getattr(shape, "as")[int]() == 4
    assert isinstance(shape, cxx.Base)
    assert not isinstance(shape, cxx.Inner)
    assert repr(shape.inner) == "Inner(x=4.5, bits=5)"
    with raises(OverflowError):
        shape.inner.bits = 8
    for name in ("secret", "missing"):
        with raises(AttributeError, name):
            getattr(shape, name)
        with raises(AttributeError, name):
            setattr(shape, name, 1)


def test_python_owns_what_it_makes(cpp, cxx):
    cpp("""int alive = 0;
        struct Life { int n; explicit Life(int n) : n(n) { ++alive; }
                      Life(const Life &o) : n(o.n) { ++alive; } ~Life() { --alive; } };
        struct Holder { Life life{7}; };
        std::unique_ptr<Life> make() { return std::make_unique<Life>(3); }
        int peek(const Life &l) { return l.n; } void sink(std::unique_ptr<Life>) {}""")
    part, pointer = cxx.Holder().life, cxx.make()
    twin = copy.copy(part)
    twin.n = 8
    gc.collect()
    assert (cxx.alive, part.n, pointer.n, cxx.peek(pointer)) == (3, 7, 3, 3)
    cxx.sink(pointer)
    with raises(ReferenceError, "null"):
        pointer.n  # noqa: B018
    with raises(ValueError, "null"):
        cxx.peek(pointer)
    del part, twin
    assert cxx.alive == 0


def test_a_proxy_follows_its_name_and_never_dangles(cpp, cxx):
    cpp("""struct A { std::string s; }; A a{"old"};
        std::vector<std::unique_ptr<A>> all; all.push_back(std::make_unique<A>("first"));
        A *raw() { return all[0].get(); } std::string text(A *p) { return p->s; }""")
    a, element, raw = cxx.a, cxx.all[0], cxx.raw()
    assert (element.s, cxx.text(raw), [each.s for each in cxx.all]) == ("first", "first", ["first"])
    with raises(AttributeError, "does not follow"):
        raw.s  # noqa: B018
    cpp('A a{"new"}; all.clear();')
    assert a.s == "new"
    with raises(IndexError):
        element.s  # noqa: B018
    cpp("struct B { int n = 2; }; B a;")
    assert a.n == 2
    cpp("int a = 1;")
    with raises(ReferenceError):
        a.n  # noqa: B018


def test_an_object_keeps_what_it_may_point_into(cpp, cxx):
    cpp("""struct Kept { const std::vector<double> &v; double last() { return v.back(); } };
        struct View { std::span<const double> v; double last() { return v.back(); } };
        View view(std::span<const double> v) { return {v}; }""")
    # Blocks this large go back to the system when they are freed.
    size = 5_000_000
    made = [cxx.Kept(np.ones(size)), cxx.View(np.ones(size, int)), cxx.view(np.ones(size))]
    made.append(cxx.view(cxx.std.vector[float](size, 1.0)))
    gc.collect()
    assert [each.last() for each in made] == [1, 1, 1, 1]


def test_a_function_of_cxx_passes_as_a_pointer(cpp, cxx):
    cpp("""double square(double x) { return x * x; } template <class T> T same(T x) { return x; }
        double at3(double (*f)(double)) { return f(3); }
        double at2(std::function<double(double)> f) { return f(2); }
        void mark(void *p, char *q) { *(int *)p = 7; *q = 'x'; }""")
    assert (cxx.at3(cxx.square), cxx.at2(cxx.square), cxx.at2(cxx.same)) == (9, 4, 2)
    numbers, text = np.zeros(1, np.int32), bytearray(1)
    cxx.mark(numbers, text)
    assert (numbers[0], text) == (7, b"x")


def test_an_object_does_not_survive_a_reset(local, cpp, cxx):
    cpp("struct S { std::string s; };")
    made = cxx.S("text")
    local.reset()
    with raises(ReferenceError, "reset"):
        made.s  # noqa: B018


def test_operators(cpp, cxx):
    cpp("""struct V { double x, y;
          V operator+(V o) const { return {x + o.x, y + o.y}; }
          V operator-() const { return {-x, -y}; }
          V &operator+=(V o) { return *this = *this + o; }
          double &operator[](int i) { return i ? y : x; }
          double operator()(double k) const { return k * x; }
          explicit operator double() const { return y; }
          auto operator<=>(const V &) const = default;
          friend V operator*(int k, V v) { return {k * v.x, k * v.y}; } };
        std::ostream &operator<<(std::ostream &out, V v) { return out << v.x << "|" << v.y; }
        auto square = [](auto x) { return x * x; }; double (*root)(double) = std::sqrt;""")
    v = same = cxx.V(1, y=2)
    v += 2 * -v + (5, 5)
    v[1] = 7
    assert (v is same, str(v), v(0.5), v[0]) == (True, "4|7", 2, 4)
    assert (v == cxx.V(4, 7), v != v, v < cxx.V(5, 0), v == "text") == (True, False, True, False)
    assert (cxx.square(3), cxx.root(9), float(v)) == (9, 3, 7)
    with raises(TypeError, "operator*"):
        2.5 * v


def test_class_templates_and_containers(cpp, cxx):
    cpp("""template <class T, int N = 1> struct Box { T value; T scaled() { return value * N; } };
        void fill(std::vector<int> &v) { v.assign(3, 7); }""")
    assert (cxx.Box[float, 3](1.5).scaled(), cxx.Box(2).scaled()) == (4.5, 2)
    v = cxx.std.vector[int]()
    cxx.fill(v)
    v.push_back(1)
    v[0] = 5
    assert (list(v), v[-1], np.asarray(v).sum()) == ([5, 7, 7, 1], 1, 20)
    m = cxx.std.map[str, "unsigned char"]({"a": 1})
    m["b"] = 2
    with raises(OverflowError):
        m["c"] = 256
    with raises(IndexError):
        m["d"]
    assert {key: m[key] for key in m} == {"a": 1, "b": 2}
