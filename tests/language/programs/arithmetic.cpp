#include <cmath>
#include <complex>
#include <cstdio>
#include <random>

unsigned __int128 power(unsigned __int128 base, int exponent) {
  return exponent ? base * power(base, exponent - 1) : 1;
}

std::complex<double> rotate(std::complex<double> z) { return z * std::complex(0.0, 1.0) / z / z; }

long double third = 1.0L / 3;

using Four = int __attribute__((vector_size(16)));

Four doubled(Four lanes) { return lanes + lanes; }

_Float16 half(double value) { return value; }

std::mt19937 engine(42);

unsigned long first_draw = engine();

int main() {
  std::printf("%lu %.3f ", (unsigned long)(power(3, 70) / power(7, 25)), rotate({1, 2}).real());
  std::printf("%.19Lf %d %g ", third, doubled(Four{1, 2, 3, 4})[3], double(half(0.1)));
  std::printf("%lu %lu %.6f\n", first_draw, engine(), std::tgamma(4.5));
}
