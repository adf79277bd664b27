#include <cstdio>
#include <source_location>

#define COLOURS(X) X(red) X(green) X(blue)

#define ENUMERATOR(name) name,

enum Colour { COLOURS(ENUMERATOR) };

#undef ENUMERATOR

#define ENUMERATOR(name) #name,

const char *names[] = {COLOURS(ENUMERATOR)};

#define GETTER(name)                                                                               \
  int get_##name() { return name; }

COLOURS(GETTER)

#pragma pack(push, 1)

struct Tight {
  char c;
  long n;
};

#pragma pack(pop)

#if defined(GETTER) && __cplusplus > 202002L
const char *where(std::source_location at = std::source_location::current()) {
  return at.function_name();
}
#else
#error not reached
#endif

const char *caller(int) { return where(); }

int main() { std::printf("%s %zu %s\n", names[get_blue()], sizeof(Tight), caller(0)); }
