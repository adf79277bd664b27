#include <unordered_map>

unsigned scramble(unsigned x) { return (x + seed) * 2654435761u >> 8; }
// ----
std::unordered_map<unsigned, int> counts;
// ----
for (unsigned i = 0; i < 20000000; ++i)
  ++counts[scramble(i) % 20000];
for (auto [key, count] : counts)
  checksum += double(key) * count;
