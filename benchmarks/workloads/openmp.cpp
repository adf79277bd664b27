int escape_time(double re, double im, int most) {
  double x = 0, y = 0;
  int steps = 0;
  for (; steps < most && x * x + y * y < 4; ++steps) {
    double next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  return steps;
}
// ----
int side = 1200 + seed % 2, most = 400;
long total = 0;
// ----
#pragma omp parallel for reduction(+ : total) schedule(dynamic)
for (int row = 0; row < side; ++row)
  for (int column = 0; column < side; ++column)
    total += escape_time(3.0 * column / side - 2, 3.0 * row / side - 1.5, most);
checksum = total;
