#include <cstdio>

template <class Derived> struct Greeter {
  void greet() const { std::printf("%s ", static_cast<const Derived *>(this)->name()); }
  friend bool same(const Derived &, const Derived &) { return true; }
};

struct English : Greeter<English> {
  const char *name() const { return "hello"; }
};

template <template <class> class Policy, class T> struct Host : Policy<T> {
  using Policy<T>::Policy;
  template <class U> U as() const;
};

template <template <class> class Policy, class T> template <class U> U Host<Policy, T>::as() const {
  return U(this->value);
}

template <class T> struct Keep {
  T value;
  Keep(T value) : value(value) {}
};

Keep(const char *) -> Keep<bool>;

template <class T> constexpr T half = T(1) / 2;

template <int N> struct Text {
  char letters[N];
  constexpr Text(const char (&from)[N]) { __builtin_memcpy(letters, from, N); }
};

template <Text Label> const char *label() { return Label.letters; }

const char *first = label<"tag">();

int main() {
  English{}.greet();
  std::printf("%d %d ", same(English{}, English{}), Host<Keep, double>(2.5).as<int>());
  std::printf("%zu %g %d\n", sizeof(Keep("text")), half<double>, first == label<"tag">());
}
