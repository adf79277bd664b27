#include <stdio.h>

struct class {
  int class, private;
};

struct class class = {1, 2};

union template {
  int this;
};

int template(int new) { return new + 1; }

enum delete { delete = 5, operator };

struct outer {
  struct inner {
    int depth;
  } inner;
  enum mood { calm, cross } mood;
};

struct inner alone = {cross};

typedef struct list *list;

struct list {
  list list;
};

int main(void) {
  enum mood mood = 0;
  mood++;
  goto class;
class:
  printf("%d %d %d %d %zu\n", class.private, template(operator), alone.depth, mood,
         sizeof(struct list));
}
