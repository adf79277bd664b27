#include <stdio.h>
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#pragma clang diagnostic ignored "-Wimplicit-int"

double average();

power(base, n) int base, n;
{
  int p;
  for (p = 1; n > 0; --n)
    p *= base;
  return p;
}

double average(values, n)
double values[];
{
  register int i;
  double sum = 0;
  for (i = 0; i < n; i++)
    sum += values[i];
  return sum / n;
}

static calls;

long narrow(c, f)
char c;
float f;
{
  calls++;
  return c + f;
}

double samples[] = {1, 2, 6};

main() {
  long sum = narrow('a', 2.5);
  printf("%d %g %ld %d\n", power(2, 10), average(samples, 3), sum, calls);
}
