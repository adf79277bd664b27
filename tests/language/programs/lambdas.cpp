#include <cstdio>
#include <functional>

auto counter = [count = 0]() mutable { return ++count; };

auto factorial = [](this auto self, int n) -> long { return n ? n * self(n - 1) : 1; };

int (*negate)(int) = [](int n) { return -n; };

auto compose(auto f, auto g) {
  return [=](int n) { return f(g(n)); };
}

std::function<long(int)> pipeline = compose(negate, factorial);

int with_default(int value = [] { return counter(); }()) { return value; }

struct Button {
  int clicks = 0;
  std::function<void()> click = [this] { clicks += counter(); };
} button;

int main() {
  button.click();
  button.click();
  std::printf("%ld %d %d\n", pipeline(5), button.clicks, with_default());
}
