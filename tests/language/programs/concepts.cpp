#include <concepts>
#include <cstdio>

template <class T>
concept Sized = requires(const T &value) {
  { value.size() } -> std::convertible_to<int>;
};

template <class T> int measure(const T &) { return -1; }

int before = measure(1.5);

int measure(const Sized auto &value) { return value.size(); }

template <std::integral T> int measure(const T &) { return sizeof(T); }

template <class T> struct Box {
  int size() const
    requires std::floating_point<T>
  {
    return 99;
  }
};

int main() {
  std::printf("%d %d %d %d\n", before, measure('c'), measure(Box<float>{}), measure(Box<int>{}));
}
