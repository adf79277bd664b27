#include <compare>
#include <iostream>

namespace money {
struct Cents {
  long value;
  auto operator<=>(const Cents &) const = default;
  friend Cents operator+(Cents a, Cents b) { return {a.value + b.value}; }
  explicit operator bool() const { return value; }
};
} // namespace money

namespace money {
std::ostream &operator<<(std::ostream &out, Cents cents) { return out << cents.value << 'c'; }
} // namespace money

money::Cents operator""_c(unsigned long long value) { return {long(value)}; }

struct Grid {
  int operator[](int row, int column) const { return row * 10 + column; }
  static int operator()(int n) { return n + 1; }
};

int main() {
  std::cout << 5_c + 7_c << ' ' << (5_c < 7_c) << !0_c << ' ' << Grid{}[2, 3] << Grid{}(3) << '\n';
}
