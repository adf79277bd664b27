#include <cstdio>

static int calls;

namespace {
int hidden = 10;
int bump() { return ++hidden; }
} // namespace

static int ticket() {
  static int next = bump();
  return ++calls, next++;
}

inline int &shared() {
  static int value = ticket();
  return value;
}

template <class T> int instances() {
  static int count;
  return ++count;
}

int early = shared()++ + instances<int>() + ticket();

int later = shared()++ + instances<int>() + instances<char>() + bump();

int main() { std::printf("%d %d %d %d %d\n", early, later, shared(), calls, hidden); }
