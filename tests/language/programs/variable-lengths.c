#include <stdio.h>
#include <stdlib.h>

void multiply(int n, int m, const double a[*][*], const double x[*], double y[*]);

void multiply(int n, int m, const double a[n][m], const double x[restrict m], double y[static n]) {
  for (int i = 0; i < n; i++) {
    y[i] = 0;
    for (int j = 0; j < m; j++)
      y[i] += a[i][j] * x[j];
  }
}

struct packet {
  size_t length;
  char bytes[];
};

struct packet *packet(size_t length) {
  struct packet *made = calloc(1, sizeof *made + length);
  made->length = length;
  return made;
}

int rows = 2;

int main(void) {
  double (*a)[rows + 1] = malloc(rows * sizeof *a), y[rows];
  for (int i = 0; i < 6; i++)
    a[i / 3][i % 3] = i;
  multiply(rows, 3, (const double (*)[3])a, (double[]){1, 1, 2}, y);
  printf("%g %g %zu %zu\n", y[0], y[1], sizeof *a, packet(5)->length);
}
