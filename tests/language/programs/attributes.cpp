#include <cstdio>

int started;

[[gnu::constructor]] void start() { started = 7; }

extern "C" int original(int n) { return n * 2; }

extern "C" [[gnu::alias("original")]] int other_name(int);

[[gnu::weak]] int optional_feature();

[[gnu::weak]] int fallback() { return 3; }

extern "C" void *choose() { return reinterpret_cast<void *>(original); }

[[gnu::ifunc("choose")]] int chosen(int);

[[gnu::target("default")]] int versioned() { return 1; }
[[gnu::target("sse2")]] int versioned() { return 2; }

struct Kept {
  [[gnu::used]] void never_called() {}
};

int renamed() asm("a_label");

int renamed() { return 5; }

[[gnu::always_inline]] inline int folded(int n) { return n + renamed(); }

int main() {
  std::printf("%d %d %d %d ", started, other_name(2), !optional_feature, fallback());
  std::printf("%d %d %d\n", chosen(4), versioned(), folded(1));
}
