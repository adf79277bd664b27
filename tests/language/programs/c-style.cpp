#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int key;
  const char *text;
} Entry;

static Entry entries[] = {{.key = 3, .text = "c"}, {.key = 1, .text = "a"}, {2, "b"}};

static int by_key(const void *a, const void *b) {
  return ((const Entry *)a)->key - ((const Entry *)b)->key;
}

static jmp_buf escape;

enum { STOP, ADD, DOUBLE };

static void interpret(const char *code) {
  static void *const handlers[] = {&&stop, &&add, &&twice};
  int value = 0;
  goto *handlers[(int)*code++];
add:
  ++value;
  goto *handlers[(int)*code++];
twice:
  value *= 2;
  goto *handlers[(int)*code++];
stop:
  longjmp(escape, value);
}

const char program[] = {ADD, DOUBLE, ADD, DOUBLE, STOP};

int main(void) {
  qsort(entries, 3, sizeof *entries, by_key);
  switch (setjmp(escape)) {
  case 0:
    interpret(program);
    break;
  case 6:
    printf("%s%s six\n", entries[0].text, entries[2].text);
  }
  return 0;
}
