#include <cstdarg>
#include <cstdio>
#include <tuple>

int add_all(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  int sum = 0;
  while (count--)
    sum += va_arg(arguments, int);
  va_end(arguments);
  return sum;
}

template <class... Ts> int add(Ts... values) { return add_all(sizeof...(values), values...); }

template <class... Fs> struct Overloaded : Fs... {
  using Fs::operator()...;
};

auto show = Overloaded{[](int n) { std::printf("%d ", n); }, [](const char *s) { std::puts(s); }};

std::tuple row{1, add(2, 3, 4), "end"};

int main() {
  std::apply([](auto... items) { (show(items), ...); }, row);
}
