#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>

struct Flags {
  unsigned low : 3 = 5;
  int signed_part : 4 = -3;
  bool on : 1 = true;
} flags;

struct [[gnu::packed]] Wire {
  char tag;
  std::uint32_t length;
};

alignas(4096) char page[10];

static union {
  int whole;
  unsigned char bytes[4];
};

enum class Level : std::uint8_t { Low = 1, High = 200 };

using enum Level;

int large[1 << 20] = {1, 2};

int zeros[1 << 22];

int main() {
  whole = 0x01020304;
  flags.low += 4;
  std::printf("%u %d %zu %d ", flags.low, flags.signed_part, offsetof(Wire, length), bytes[0]);
  std::printf("%zu %d ", std::bit_cast<std::uintptr_t>(&page) % 4096, int(High));
  std::printf("%d\n", large[1] + large[99999] + zeros[4000000]);
}
