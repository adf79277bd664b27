#include <cstdio>

int announce(const char *name) { return std::puts(name), 1; }

struct Registry {
  static int plain;
  static inline int in_class = announce("in class");
  static constexpr int table[] = {2, 3, 5};
  static const int limit = 4;
};

int Registry::plain = announce("plain") + in_class;

const int Registry::limit;

template <class T> struct Tally {
  static int count;
  Tally() { ++count; }
};

template <class T> int Tally<T>::count;

template <> int Tally<char>::count = 100;

Tally<int> one, two;

Tally<char> three;

const int *limit = &Registry::limit;

int main() {
  Tally<int> four;
  std::printf("%d %d %d ", Registry::plain, Registry::table[*limit - 2], *limit);
  std::printf("%d %d\n", Tally<int>::count, Tally<char>::count);
}
