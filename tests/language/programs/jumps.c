#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

static jmp_buf escape;

volatile sig_atomic_t signals;

_Noreturn void fail(int code) { longjmp(escape, code); }

int descend(int depth) {
  if (depth == 3)
    fail(depth);
  return descend(depth + 1) + 1;
}

void count(int number) { signals += number == SIGUSR1; }

int run(const char *program) {
  static void *const steps[] = {&&stop, &&grow, &&twice};
  int value = 0;
  goto *steps[*program - '0'];
grow:
  value++;
  goto *steps[*++program - '0'];
twice:
  value *= 2;
  goto *steps[*++program - '0'];
stop:
  return value;
}

int main(void) {
  switch (setjmp(escape)) {
  case 0:
    descend(0);
  case 3:
    puts("three");
  default:
    puts("fell through");
  }
  signal(SIGUSR1, count);
  raise(SIGUSR1);
  signal(SIGUSR1, SIG_DFL);
  printf("%d %d\n", signals, run("11220"));
}
