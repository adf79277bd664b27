#include <vector>

int sum_of(const int *numbers, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i)
    sum += numbers[i];
  return sum;
}
// ----
std::vector<int> numbers(20000);
// ----
for (int i = 0; i < 20000; ++i)
  numbers[i] = (i + seed) % 100;
for (int pass = 0; pass < 60000; ++pass) {
  numbers[pass % 20000] ^= 1;
  int sum = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    sum += numbers[i];
  checksum += sum + sum_of(numbers.data() + 1, 19000 + pass % 999);
}
