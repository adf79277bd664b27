#include <stdio.h>

static int next_id(void) {
  static int id = 100;
  return id++;
}

int other_id(void) {
  static int id;
  {
    static int id = 7;
    id++;
  }
  return ++id;
}

static inline int both(void) {
  static const char digits[] = "0123456789";
  int first = next_id();
  return first + digits[other_id()];
}

static const char *name(int day) {
  static const char *const names[] = {"mon", "tue"};
  return names[day];
}

int (*const keep)(void) = next_id;

_Thread_local int own = 5;

int main(void) {
  for (int i = 0; i < 3; i++)
    printf("%d %s\n", both(), name(i % 2));
  printf("%d %d\n", keep(), ++own);
}
