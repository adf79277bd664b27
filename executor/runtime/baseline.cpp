// Baseline code, which stands in for a library's templates until they are optimised, calls in here
// as each of its functions starts. So a long computation gets the optimised code while it runs.

#include "runtime.h"

#include <atomic>
#include <cstdint>
#include <ctime>
#include <pthread.h>

using namespace livecxx;

extern "C" int livecxx_is_stop_requested();

namespace {

using Nanoseconds = std::int64_t;

/// `BASELINE_MESSAGE` of executor/messages/running.py.
constexpr std::uint64_t BaselineMessage = 47;
/// The processor time that a cell may use between two questions to the kernel.
constexpr Nanoseconds Interval = 100'000'000;
/// The executor's Python and its linker run on the stack of the thread that asks.
constexpr std::uintptr_t StackNeeded = 512 << 10;

std::atomic<Nanoseconds> LastTick, LastAsked;

Nanoseconds read(clockid_t Clock) {
  timespec Now;
  clock_gettime(Clock, &Now);
  return Now.tv_sec * 1'000'000'000 + Now.tv_nsec;
}

/// False on a fibre's stack too, whose size is not known.
bool hasStackToSpare() {
  pthread_attr_t Attributes;
  if (pthread_getattr_np(pthread_self(), &Attributes))
    return false;
  void *Lowest;
  std::size_t Size;
  pthread_attr_getstack(&Attributes, &Lowest, &Size);
  pthread_attr_destroy(&Attributes);
  const auto Left = std::uintptr_t(__builtin_frame_address(0)) - std::uintptr_t(Lowest);
  return StackNeeded < Left && Left < Size;
}

} // namespace

LIVECXX_EXPORT void __livecxx_baseline() {
  // The processor time takes a system call, so it is read once in each tick of a cheap clock.
  const Nanoseconds Tick = read(CLOCK_MONOTONIC_COARSE);
  if (LastTick.load(std::memory_order_relaxed) == Tick || LastTick.exchange(Tick) == Tick)
    return;
  // That time starts again in a checkpoint that takes over.
  const Nanoseconds Used = read(CLOCK_PROCESS_CPUTIME_ID) - LastAsked;
  if (LastAsked && 0 <= Used && Used < Interval)
    return;
  if (LastAsked && !livecxx_is_stop_requested() && hasStackToSpare())
    ask(Question::Send, BaselineMessage);
  LastAsked = read(CLOCK_PROCESS_CPUTIME_ID);
}
