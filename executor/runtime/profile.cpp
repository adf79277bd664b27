// Samples the stacks of all threads as they use the processor. executor/sampler.py drives it.

#include "../threads/threads.h"
#include "runtime.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

#include <sys/syscall.h>

using namespace livecxx;

extern "C" const void *_Unwind_Find_FDE(const void *Address, void *Bases);

namespace {

constexpr std::size_t MostFrames = 200;
constexpr long IntervalMicroseconds = 1000; // The system rounds it up to its own tick.

/// Each sample is its number of frames, its thread, and the frames, innermost first.
std::uint64_t *Samples;
std::size_t Capacity;
std::atomic<std::size_t> Used;
std::atomic<bool> IsOn;
std::atomic<int> Handlers;

struct Stack {
  std::uint64_t Frames[MostFrames];
  std::size_t Count = 0;
};

_Unwind_Reason_Code addFrame(_Unwind_Context *Context, void *State) {
  auto &[Frames, Count] = *static_cast<Stack *>(State);
  int WasInterrupted = 0;
  std::uintptr_t Address = _Unwind_GetIPInfo(Context, &WasInterrupted);
  // The frames before the interrupted one are the handler's. A return address may belong to the
  // line after its call.
  if (Address && (Count || WasInterrupted))
    Frames[Count++] = Address - !WasInterrupted;
  return Address && Count < MostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void sample(int) {
  ++Handlers;
  if (IsOn && !(threads::isAtLoaderLock && threads::isAtLoaderLock())) {
    int Errno = errno;
    Stack Found;
    _Unwind_Backtrace(addFrame, &Found);
    std::size_t At = Used.fetch_add(Found.Count + 2);
    if (At + Found.Count + 2 <= Capacity) {
      Samples[At] = Found.Count;
      Samples[At + 1] = syscall(SYS_gettid);
      std::copy_n(Found.Frames, Found.Count, Samples + At + 2);
    }
    errno = Errno;
  }
  --Handlers;
}

void setTimer(long Microseconds) {
  itimerval Timer{{0, Microseconds}, {0, Microseconds}};
  setitimer(ITIMER_PROF, &Timer, nullptr);
}

} // namespace

/// `Room` must be zeros.
LIVECXX_EXPORT void livecxx_sample_into(std::uint64_t *Room, std::size_t Words) {
  Samples = Room;
  Capacity = Words;
  Used = 0;
}

/// `Code` has an address in each function that the JIT has linked since the last call.
LIVECXX_EXPORT void livecxx_start_sampling(const void *const *Code, std::size_t Count) {
  // The unwinder sorts an object's tables when it first needs them, with a lock and malloc, which
  // a signal handler cannot use.
  void *Bases[3];
  for (std::size_t Index = 0; Index < Count; ++Index)
    _Unwind_Find_FDE(Code[Index], Bases);
  Stack Ignored;
  _Unwind_Backtrace(addFrame, &Ignored);
  // The handler stays, since a signal that is still on its way would otherwise end the process.
  struct sigaction Action{};
  Action.sa_handler = sample;
  Action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &Action, nullptr);
  IsOn = true;
  setTimer(IntervalMicroseconds);
}

/// Gives how many words the samples have taken, or would have if there had been room.
LIVECXX_EXPORT std::size_t livecxx_stop_sampling() {
  setTimer(0);
  IsOn = false;
  while (Handlers)
    usleep(100);
  return Used;
}
