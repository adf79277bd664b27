#include <cstdio>

template <class T> struct Name {
  static const char *get() { return "other"; }
};

template <class T> struct Name<T *> {
  static const char *get() { return "pointer"; }
};

template <> struct Name<int> {
  static const char *get();
};

const char *Name<int>::get() { return "int"; }

template <> const char *Name<char>::get() { return "char"; }

template <class T> T twice(T value) { return value + value; }

template <> bool twice(bool value) { return !value; }

extern template long twice(long);

long doubled() { return twice(21L); }

template long twice(long);

template struct Name<float>;

int main() {
  std::printf("%s %s %s ", Name<int>::get(), Name<int *>::get(), Name<char>::get());
  std::printf("%s %d %ld\n", Name<float>::get(), twice(true), doubled());
}
