#include <cmath>

double quarter_circle(long slices) {
  double sum = 0;
  for (long i = 0; i < slices; ++i) {
    double x = (i + 0.5) / slices;
    sum += std::sqrt(1 - x * x);
  }
  return sum / slices;
}
// ----
long slices = 80000000 + seed;
// ----
checksum = quarter_circle(slices);
