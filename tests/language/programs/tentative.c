#include <stdio.h>

extern int early;

int twice_early(void) { return 2 * early; }

int early;

int early = 21;

static int hidden;

extern int table[];

int last(void) { return table[3]; }

int table[4];

int a, b, a, *to_b = &b;

const int zero;

struct pair {
  int x, y;
} origin;

int main(void) {
  table[3] = ++hidden + ++*to_b;
  printf("%d %d %d %d %d\n", twice_early(), last(), a, zero, origin.y);
}
