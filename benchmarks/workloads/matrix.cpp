#include <numeric>
#include <vector>

const int n = 900;

double entry(int i, int j) { return (i * 31 + j * 17 + seed) % 100 / 50.0; }
// ----
std::vector<double> a(n *n), b(n *n), c(n *n);
// ----
for (int i = 0; i < n; ++i)
  for (int j = 0; j < n; ++j)
    a[i * n + j] = b[j * n + i] = entry(i, j);
for (int i = 0; i < n; ++i)
  for (int k = 0; k < n; ++k)
    for (int j = 0; j < n; ++j)
      c[i * n + j] += a[i * n + k] * b[k * n + j];
checksum = std::accumulate(c.begin(), c.end(), 0.0);
