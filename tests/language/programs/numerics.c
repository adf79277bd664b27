#include <complex.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

double complex turn = I;

const long double third = 1.0L / 3;

double integrate(double f(double), double from, double to) {
  enum { STEPS = 1000 };
  double sum = 0, width = (to - from) / STEPS;
  for (int i = 0; i < STEPS; i++)
    sum += f(from + (i + 0.5) * width);
  return sum * width;
}

int escapes(double complex c) {
  double complex z = 0;
  int n = 0;
  while (cabs(z) < 2 && n < 50)
    z = z * z + c, n++;
  return n;
}

static void swap(double *a, double *b) {
  __typeof__(*a) first = *a;
  *a = *b;
  *b = first;
}

int main(void) {
  double low = M_PI, high = 0;
  swap(&low, &high);
  printf("%.4f %g %d %.18Lf %d\n", integrate(sin, low, high), creal(turn * turn),
         escapes(0.3 + 0.6 * I), third, 1 + DBL_EPSILON > 1);
}
