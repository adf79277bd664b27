#include <atomic>
#include <cstdio>
#include <future>
#include <mutex>
#include <thread>

std::atomic<int> born;

struct Slot {
  int number = ++born;
  ~Slot() { born += 100; }
};

thread_local Slot slot;

thread_local int mine = 5;

std::once_flag once;

int work() {
  std::call_once(once, [] { std::puts("once"); });
  return ++mine + slot.number;
}

int main() {
  mine = 50;
  int first = 0;
  std::thread([&] { first = work(); }).join();
  int second = std::async(std::launch::async, [] { return ++mine; }).get();
  std::printf("%d %d %d\n", first, second, mine);
}
