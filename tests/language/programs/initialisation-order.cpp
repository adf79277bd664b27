#include <cstdio>
#include <initializer_list>

struct Loud {
  int value;
  Loud(int value) : value(value) { std::printf("+%d ", value); }
  Loud(const Loud &other) : value(other.value + 10) { std::printf("copy%d ", value); }
};

struct Brief {
  ~Brief() { std::printf("gone "); }
  int get() const { return 4; }
};

Loud a = 1, b = a, row[] = {2, 3};

const Loud &extended = Loud(Brief().get());

std::initializer_list<Loud> list = {5, 6};

static Loud hidden = 7;

struct Pair {
  Loud left, right;
};

auto [left, right] = Pair{8, 9};

int main() { std::printf("%d %d %d\n", extended.value, list.begin()[1].value, right.value); }
