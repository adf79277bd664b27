#include <stdio.h>

struct point {
  int x, y;
};

struct shape {
  const char *name;
  struct point corners[3];
  union {
    int sides;
    float radius;
  };
};

struct shape shapes[] = {
    [2] = {.radius = 1.5f, .name = "disc"}, [0].corners[1].y = 4, [0].name = "wedge"};

int *primes = (int[]){2, 3, 5, 7};

struct point *unit = &(struct point){.y = 1};

char grid[3][4] = {"ab", [2] = {'z'}};

int ranges[8] = {[1 ... 3] = 9, 4};

struct ring {
  struct ring *next;
} ring = {&ring};

int main(void) {
  primes[0] += unit->y;
  printf("%zu %d %g %d %s%s %d %d\n", sizeof shapes / sizeof *shapes, shapes[0].corners[1].y,
         shapes[2].radius, primes[0], grid[0], grid[2], ranges[3] + ranges[4], ring.next == &ring);
}
