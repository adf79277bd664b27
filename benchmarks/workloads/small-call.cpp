unsigned mix(unsigned x) { return (x ^ x >> 7) * 31 + seed; }
// ----
unsigned total = 0;
// ----
for (unsigned i = 0; i < 2000000000; ++i)
  total += mix(i);
checksum = total;
