#include <algorithm>
#include <cstdio>
#include <ranges>
#include <vector>

namespace views = std::views;

struct City {
  const char *name;
  int size;
};

std::vector<City> cities{{"Oslo", 7}, {"Lima", 97}, {"Bern", 1}, {"Pune", 31}};

auto large = views::filter([](const City &city) { return city.size > 5; });

auto squares(int count) {
  return views::iota(1) | views::transform([](int n) { return n * n; }) | views::take(count);
}

int main() {
  std::ranges::sort(cities, {}, &City::size);
  for (auto [city, square] : views::zip(cities | large, squares(9)))
    std::printf("%s %d\n", city.name, square);
}
