#include <coroutine>
#include <cstdio>
#include <utility>

template <class T> struct Generator {
  struct promise_type {
    T value;
    Generator get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(T next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  using Handle = std::coroutine_handle<promise_type>;
  Handle handle;
  ~Generator() { handle.destroy(); }
  bool next() { return handle.resume(), !handle.done(); }
  T value() const { return handle.promise().value; }
};

Generator<long> fibonacci() {
  for (long a = 0, b = 1;; a = std::exchange(b, a + b))
    co_yield a;
}

template <class T> Generator<T> take(Generator<T> &source, int count) {
  while (count-- && source.next())
    co_yield source.value();
}

Generator<long> numbers = fibonacci();

int main() {
  for (auto first = take(numbers, 8); first.next();)
    std::printf("%ld ", first.value());
}
