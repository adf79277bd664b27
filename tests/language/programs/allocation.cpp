#include <cstdio>
#include <memory_resource>
#include <new>
#include <vector>

struct Pooled {
  static inline int live;
  static void *operator new(std::size_t size) { return ++live, ::operator new(size); }
  static void operator delete(void *memory) { --live, ::operator delete(memory); }
  virtual ~Pooled() = default;
};

struct Fussy : Pooled {
  explicit Fussy(bool refuse) {
    if (refuse)
      throw Pooled::live;
  }
};

Pooled *kept = new Fussy(false);

char arena[256];

std::pmr::monotonic_buffer_resource pool(arena, sizeof arena, std::pmr::null_memory_resource());

std::pmr::vector<int> numbers(&pool);

int main() {
  try {
    new Fussy(true);
  } catch (int live) {
    std::printf("%d %d ", live, Pooled::live);
  }
  delete kept;
  try {
    while (true)
      numbers.push_back(Pooled::live);
  } catch (const std::bad_alloc &) {
    std::printf("%zu\n", numbers.size());
  }
}
