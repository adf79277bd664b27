// Stops the other threads for a moment, so that their stacks can be read.

#include "scanning.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

using namespace livecxx;
using Address = std::uintptr_t;

namespace {

constexpr int PauseSignal = 60;
constexpr auto Patience = std::chrono::seconds(2);

/// The system call that a thread sleeps in, as /proc gives it.
struct SystemCall {
  long Number = -1;
  Address Stack = 0, Counter = 0;
};

/// Threads are paused one at a time. This is the one whose turn it is.
struct {
  std::atomic<pid_t> Thread;
  SystemCall Call;
  Address Stack, Control;
} Turn;
/// Odd while threads are to stay paused.
std::atomic<int> Round;

void onPause(int, siginfo_t *, void *Context) {
  const int Error = errno, Current = Round;
  if (Turn.Thread == syscall(SYS_gettid)) {
    // SA_RESTART does not cover sleeps and polls, and the thread should not see them cut short.
    greg_t *Registers = static_cast<ucontext_t *>(Context)->uc_mcontext.gregs;
    if (Turn.Call.Number >= 0 && Registers[REG_RAX] == -EINTR &&
        Address(Registers[REG_RIP]) == Turn.Call.Counter) {
      Registers[REG_RAX] = Turn.Call.Number;
      Registers[REG_RIP] -= 2; // The length of `syscall`.
    }
    Turn.Stack = Address(Context);
    Turn.Control = pthread_self();
    Turn.Thread = 0;
    while (Round == Current)
      syscall(SYS_futex, &Round, FUTEX_WAIT_PRIVATE, Current, nullptr);
  }
  errno = Error;
}

template <std::size_t Size>
std::string_view readAbout(pid_t Thread, const char *Topic, char (&Buffer)[Size]) {
  snprintf(Buffer, Size, "/proc/self/task/%d/%s", Thread, Topic);
  const int File = open(Buffer, O_RDONLY | O_CLOEXEC);
  const ssize_t Count = read(File, Buffer, Size - 1);
  ::close(File);
  Buffer[std::max<ssize_t>(Count, 0)] = 0;
  return Buffer;
}

SystemCall systemCallOf(pid_t Thread) {
  char Buffer[256];
  SystemCall Call;
  sscanf(readAbout(Thread, "syscall", Buffer).data(), "%ld %*x %*x %*x %*x %*x %*x %lx %lx",
         &Call.Number, &Call.Stack, &Call.Counter);
  // A sleep that was once frozen shows as this. Its real number is in the `mov` before `syscall`.
  if (Call.Number == SYS_restart_syscall) {
    const auto *Move = reinterpret_cast<const unsigned char *>(Call.Counter) - 7;
    Call.Number = Move[0] == 0xB8 ? Move[1] | Move[2] << 8 : -1;
  }
  return Call;
}

enum class Answer { Paused, Gone, Deaf, Silent };

Answer askToPause(pid_t Thread) {
  char Buffer[2048];
  const char *Mask = std::strstr(readAbout(Thread, "status", Buffer).data(), "SigBlk:");
  if (!Mask)
    return Answer::Gone;
  Turn.Call = systemCallOf(Thread);
  if (std::strtoull(Mask + std::strlen("SigBlk:"), nullptr, 16) >> (PauseSignal - 1) & 1)
    return Answer::Deaf;
  Turn.Thread = Thread;
  const auto Deadline = std::chrono::steady_clock::now() + Patience;
  for (int Signal = PauseSignal; Turn.Thread; Signal = 0, usleep(20)) {
    const bool IsGone = syscall(SYS_tgkill, getpid(), Thread, Signal) != 0;
    if ((IsGone || std::chrono::steady_clock::now() > Deadline) && Turn.Thread.exchange(0))
      return IsGone ? Answer::Gone : Answer::Silent;
  }
  return Answer::Paused;
}

/// The threads that are not in `Known`. opendir() would allocate.
void addNewThreads(std::pmr::vector<pid_t> &Known) {
  const int Folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) char Buffer[4096];
  for (long Count; (Count = syscall(SYS_getdents64, Folder, Buffer, sizeof Buffer)) > 0;)
    for (long At = 0; At < Count;) {
      const auto &Entry = *reinterpret_cast<dirent64 *>(Buffer + At);
      At += Entry.d_reclen;
      if (pid_t Thread = std::atoi(Entry.d_name); Thread && !std::ranges::contains(Known, Thread))
        Known.push_back(Thread);
    }
  ::close(Folder);
}

} // namespace

PausedThreads::PausedThreads(std::span<const pid_t> Spared, BlockFinder &Memory,
                             std::pmr::memory_resource &Scratch)
    : Stacks(&Scratch) {
  struct sigaction Action{};
  Action.sa_sigaction = onPause;
  Action.sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER;
  sigaction(PauseSignal, &Action, nullptr);
  ++Round;

  std::pmr::vector<pid_t> Threads(1, syscall(SYS_gettid), &Scratch);
  Threads.insert(Threads.end(), Spared.begin(), Spared.end());
  for (std::size_t Next = Threads.size(); addNewThreads(Threads), Next < Threads.size(); ++Next) {
    Answer Outcome = askToPause(Threads[Next]);
    // A thread takes no signals while it starts or ends.
    for (int Tries = 0; Outcome == Answer::Deaf && !Turn.Call.Stack && Tries < 100; ++Tries) {
      usleep(1000);
      Outcome = askToPause(Threads[Next]);
    }
    if (Outcome == Answer::Paused)
      Stacks.push_back({Turn.Stack, Turn.Control});
    else if (Outcome == Answer::Deaf && Turn.Call.Stack) // A library's own, asleep.
      Stacks.push_back({Turn.Call.Stack, 0});
    else if (Outcome != Answer::Gone)
      IsComplete = false;
  }
  // glibc puts a thread's control block, with the argument that it began with, on top of its stack.
  for (Bytes &Stack : Stacks) {
    const Bytes Mapping = Memory.mappingAt(Stack.Begin);
    Stack.End = Mapping.holds(Stack.End) ? (Stack.End | 0xFFF) + 1 : Mapping.End;
  }
}

PausedThreads::~PausedThreads() {
  ++Round;
  syscall(SYS_futex, &Round, FUTEX_WAKE_PRIVATE, INT_MAX);
}
