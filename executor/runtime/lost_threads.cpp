// The threads that a rollback has lost, and the futures that they were to fill.

#include "../threads/threads.h"
#include "runtime.h"

#include <future>
#include <sys/stat.h>

using namespace livecxx;

namespace {

bool isOnlyThread() {
  // A folder has a link from its parent, one from itself, and one from each subfolder.
  struct stat Tasks;
  return !stat("/proc/self/task", &Tasks) && Tasks.st_nlink == 3;
}

} // namespace

/// In a copy of the executor that has woken. `Forker` is the ID of the thread that made it.
LIVECXX_EXPORT void livecxx_adopt_fork(pid_t Forker) {
  if (threads::adoptFork)
    threads::adoptFork(Forker);
}

/// std::__atomic_futex_unsigned_base::_M_futex_wait_until, in which every future waits.
[[gnu::visibility("default")]] bool
waitForFuture(std::__atomic_futex_unsigned_base *Self, unsigned *State, unsigned Unready,
              bool HasTimeout, std::chrono::seconds Seconds,
              std::chrono::nanoseconds
                  Fraction) asm("__livecxx_cell__ZNSt28__atomic_futex_unsigned_base19_M_futex_wait_"
                                "untilEPjjbNSt6chrono8durati"
                                "onIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE");

bool waitForFuture(std::__atomic_futex_unsigned_base *Self, unsigned *State, unsigned Unready,
                   bool HasTimeout, std::chrono::seconds Seconds,
                   std::chrono::nanoseconds Fraction) {
  if (!HasTimeout && threads::wereAnyLost && threads::wereAnyLost() && isOnlyThread() &&
      std::atomic_ref(*State) == Unready)
    throw std::future_error(std::future_errc::broken_promise);
  return Self->_M_futex_wait_until(State, Unready, HasTimeout, Seconds, Fraction);
}
