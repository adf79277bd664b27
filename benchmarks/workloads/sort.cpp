#include <algorithm>
#include <random>
#include <vector>

std::vector<unsigned> random_numbers(int count) {
  std::vector<unsigned> numbers(count);
  std::generate(numbers.begin(), numbers.end(), std::mt19937(seed));
  return numbers;
}
// ----
std::vector<unsigned> big = random_numbers(3000000);
// ----
std::sort(big.begin(), big.end());
checksum = big[big.size() / 2];
