#include <inttypes.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>

struct flags {
  unsigned ready : 1, mode : 3;
  signed offset : 4;
  bool last : 1;
};

union word {
  float real;
  uint32_t bits;
  uint8_t bytes[4];
};

#pragma pack(push, 1)
struct header {
  char tag;
  int32_t size;
};
#pragma pack(pop)

alignas(64) char line[3];

struct flags flags = {1, 5, -3, 2};

int ones(uint64_t n) {
  int count = 0;
  for (; n; n &= n - 1)
    count++;
  return count;
}

int main(void) {
  union word one = {1.0f};
  flags.mode += 4;
  printf("%u %d %d %" PRIx32 " %d %zu %d\n", flags.mode, flags.offset, flags.last, one.bits,
         ones(one.bits), sizeof(struct header), (int)((uintptr_t)line % 64));
}
