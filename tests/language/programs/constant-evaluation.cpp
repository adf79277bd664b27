#include <array>
#include <cstdio>

constexpr bool is_prime(int n) {
  for (int divisor = 2; divisor * divisor <= n; ++divisor)
    if (n % divisor == 0)
      return false;
  return n > 1;
}

template <int Count> consteval auto first_primes() {
  std::array<int, Count> found{};
  for (int n = 0, next = 0; next < Count; ++n)
    if (is_prime(n))
      found[next++] = n;
  return found;
}

constexpr auto primes = first_primes<200>();

static_assert(primes[4] == 11);

constexpr int when() {
  if consteval {
    return 1;
  } else {
    return 2;
  }
}

constinit int early = when();

int also_early = when();

const int *last = &primes.back();

int main() {
  std::printf("%d %d %d %d %d\n", *last, last == &primes[199], early, also_early, when());
}
