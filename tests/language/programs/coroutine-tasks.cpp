#include <coroutine>
#include <cstdio>
#include <deque>

std::deque<std::coroutine_handle<>> ready;

struct Pause : std::suspend_always {
  void await_suspend(std::coroutine_handle<> self) { ready.push_back(self); }
};

struct Task {
  struct promise_type {
    Task get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::puts("failed"); }
  };
};

Task worker(char name, int steps) {
  for (int step = 0; step < steps; ++step) {
    std::printf("%c%d ", name, step);
    co_await Pause{};
  }
  if (steps == 2)
    throw steps;
}

Task first = worker('a', 3);

Task second = worker('b', 2);

int main() {
  for (; !ready.empty(); ready.pop_front())
    ready.front().resume();
}
