#include <stdarg.h>
#include <stdio.h>

struct big {
  long parts[5];
};

double total(const char *kinds, ...) {
  va_list rest;
  va_start(rest, kinds);
  double sum = 0;
  for (; *kinds; kinds++)
    sum += *kinds == 'i'   ? va_arg(rest, int)
           : *kinds == 'd' ? va_arg(rest, double)
                           : va_arg(rest, struct big).parts[4];
  va_end(rest);
  return sum;
}

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
  va_list rest, again;
  va_start(rest, format);
  va_copy(again, rest);
  char text[vsnprintf(NULL, 0, format, rest) + 1];
  vsprintf(text, format, again);
  va_end(again);
  va_end(rest);
  puts(text);
}

#define SAY(format, ...) say("%s: " format, __func__, ##__VA_ARGS__)

int main(void) {
  SAY("start");
  SAY("%g", total("idb", 1, 2.5, (struct big){.parts[4] = 10}));
}
