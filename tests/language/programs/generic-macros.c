#include <stdio.h>
#include <tgmath.h>

#define KIND(x)                                                                                    \
  _Generic((x), char: "char", int: "int", float: "float", double: "double", default: "other")

#define COLOURS(X) X(red) X(green) X(blue)
#define AS_ENUMERATOR(name) name,
#define AS_TEXT(name) #name,

enum colour { COLOURS(AS_ENUMERATOR) colour_count };

const char *colour_names[] = {COLOURS(AS_TEXT)};

#define DEFINE_MAX(type)                                                                           \
  type max_##type(type a, type b) { return a > b ? a : b; }
DEFINE_MAX(int)
DEFINE_MAX(double)

_Static_assert(sizeof 'a' == sizeof(int), "a character constant is an int");

int main(void) {
  printf("%s %s %s %s %s %d %g\n", KIND('a'), KIND(sqrt(2.0f)), KIND(1 < 2), KIND(blue),
         colour_names[colour_count - 1], max_int(1, 2), max_double(1, 2.5));
}
