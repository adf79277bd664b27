#include <stdio.h>
#include <stdlib.h>

typedef int Operation(int, int);

Operation add, multiply;

struct {
  char symbol;
  Operation *apply;
} operations[] = {{'+', add}, {'*', multiply}};

int add(int a, int b) { return a + b; }

int multiply(int a, int b) { return a * b; }

int (*choose(char symbol))(int, int) { return operations[symbol == '*'].apply; }

static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }

int numbers[] = {3, 9, 1, 7};

void farewell(void) { puts("done"); }

int main(void) {
  qsort(numbers, 4, sizeof *numbers, descending);
  int *found = bsearch(&(int){3}, numbers, 4, sizeof *numbers, descending);
  printf("%d %td\n", choose('*')(numbers[0], numbers[1]), found - numbers);
  (**farewell)();
}
