// The crash report of an executor: what is ending it, and where.
//
// Nothing here tries to go on. The kernel has a checkpoint for that.

#include "frames.h"
#include "runtime.h"
#include "stop.h"

#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <dlfcn.h>
#include <exception>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

using namespace livecxx;

namespace {

/// These two are also in channel.py and messages.py.
constexpr std::string_view CrashReportMark = "LASTWORD";
constexpr int InterruptSignal = 63;

/// A destructor that takes longer is likely to wait for a thread that will never end.
constexpr unsigned SecondsForDestructors = 1;

bool IsShuttingDown;
/// At a last stop the executor's Python, and its linker, run on this stack.
constexpr std::size_t HandlerStackSize = 1 << 21;

/// glibc keeps here what it printed before it aborted.
struct AbortMessage {
  unsigned Size;
  char Text[1];
} **GlibcAbortMessage;

/// One destructor that fails must not keep the others from flushing their files.
[[noreturn]] void finishShutdown() {
  runAllDestructors();
  fflush_unlocked(nullptr);
  _exit(EXIT_FAILURE);
}

/// Report what `Describe` adds, and the stack. The first thread to fail speaks.
[[noreturn]] void die(Describer Describe) {
  setOwnCode(true);
  if (IsShuttingDown && syscall(SYS_gettid) == getpid())
    finishShutdown();
  static std::atomic<pid_t> Speaker;
  pid_t Self = syscall(SYS_gettid);
  // Destructors may well pull data from under a thread, which must not end them.
  pid_t First = IsShuttingDown ? getpid() : 0;
  if (!First && Speaker.compare_exchange_strong(First, Self)) {
    // No lock is taken, since its holder may be the thread that failed.
    fflush_unlocked(stdout);
    Report Out(channel());
    Out.write(CrashReportMark);
    if (Self != getpid())
      Out.add("thread", Self);
    if (isMemoryExhausted())
      Out.add("exhausted", "");
    Describe(Out);
    Out.addFrames();
  } else if (First != Self) {
    for (;;)
      pause();
  }
  // Freeing a large process takes a while, and descriptors are closed last.
  shutdown(channel(), SHUT_WR);
  _exit(EXIT_FAILURE);
}

/// As `die`, for a mistake of the cell's. If it has frames, the kernel may first look at those.
[[noreturn]] void fail(Describer Describe) {
  abandonCondition();
  static std::atomic<pid_t> Failing;
  static const Describer *FirstCause;
  constexpr auto Finish = [](int) { die(*FirstCause); };
  const pid_t Self = syscall(SYS_gettid);
  if (Failing == Self) // The last stop has failed in its turn.
    Finish(0);
  if (IsShuttingDown || !hasLastStop())
    die(Describe);
  if (pid_t None = 0; !Failing.compare_exchange_strong(None, Self))
    for (;;)
      pause();
  FirstCause = &Describe;
  lastStop(
      [&](Report &Out) {
        Describe(Out);
        Out.addFrames();
      },
      Finish);
  die(Describe);
}

template <typename T> bool peek(greg_t Address, T &Value) {
  return livecxx_read(reinterpret_cast<const char *>(Address), reinterpret_cast<char *>(&Value),
                      sizeof Value) == sizeof Value;
}

/// The processor does not say which address was not canonical. But a register may show that it was
/// read from freed memory, or from a local variable that was given no value.
void describeFilledPointer(Report &Out, const mcontext_t &Machine) {
  constexpr std::uint64_t Painted = 0xFDFDFDFDFDFD, Unset = 0xAAAAAAAAAAAA;
  for (int Register = REG_R8; Register < REG_RSP; ++Register)
    if (auto High = std::uint64_t(Machine.gregs[Register]) >> 16; High == Painted || High == Unset)
      return Out.add("filled", High == Painted ? "freed" : "unset");
}

void describeSignal(Report &Out, const siginfo_t &Info, mcontext_t &Machine) {
  greg_t &Counter = Machine.gregs[REG_RIP];
  greg_t &Stack = Machine.gregs[REG_RSP];
  auto Address = reinterpret_cast<greg_t>(Info.si_addr);
  Out.add("signal", Info.si_signo);
  Out.add("code", Info.si_code);
  Info.si_signo == SIGSEGV ? Out.addMemory(Address) : Out.add("address", Address);
  if (Info.si_code == SI_KERNEL)
    describeFilledPointer(Out, Machine);
  Out.add("stack", Stack);
  Out.add("access", Machine.gregs[REG_ERR]);
  if (std::int64_t Code; Info.si_signo == SIGILL && peek(Counter, Code))
    Out.add("instruction", Code);
  if (Info.si_signo == SIGABRT && GlibcAbortMessage && *GlibcAbortMessage)
    Out.add("message", (*GlibcAbortMessage)->Text);
  // After a call through a bad pointer there is no frame to unwind: return.
  greg_t Return;
  if (Info.si_signo == SIGSEGV && Address == Counter && peek(Stack, Return)) {
    Counter = Return - 1;
    Stack += sizeof Return;
  }
}

void onSignal(int Signal, siginfo_t *Info, void *Context) {
  if (!isOwnProcess()) {
    signal(Signal, SIG_DFL);
    raise(Signal);
    return;
  }
  (Signal == SIGINT || Signal == InterruptSignal ? die : fail)([&](Report &Out) {
    describeSignal(Out, *Info, static_cast<ucontext_t *>(Context)->uc_mcontext);
  });
}

void onExit(int Status, void *) {
  if (isOwnProcess() && !IsShuttingDown)
    die([&](Report &Out) { Out.add("exit", Status); });
  runAllDestructors();
  flushOutput();
}

void onTerminate() {
  if (!isOwnProcess())
    __gnu_cxx::__verbose_terminate_handler();
  // A stop has met what it cannot unwind, such as a std::thread that was not joined.
  if (isStopDue())
    stopByRollback();
  fail([](Report &Out) {
    Out.add("terminate", "");
    Out.addException();
  });
}

} // namespace

void livecxx::reportFaults() {
  GlibcAbortMessage = static_cast<AbortMessage **>(dlsym(RTLD_DEFAULT, "__abort_msg"));
  stack_t Stack{mmap(nullptr, HandlerStackSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
                0, HandlerStackSize};
  sigaltstack(&Stack, nullptr);
  struct sigaction Action{};
  Action.sa_sigaction = onSignal;
  // A fault while walking a smashed stack comes back here, and ends the report.
  Action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (int Signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGPIPE, SIGXFSZ,
                     SIGINT, InterruptSignal})
    sigaction(Signal, &Action, nullptr);
  on_exit(onExit, nullptr);
  std::set_terminate(onTerminate);
}

void livecxx::dieOfExhaustion(std::string_view Records) {
  die([&](Report &Out) {
    Out.add("exhausted", "");
    Out.write(Records);
  });
}

LIVECXX_EXPORT void livecxx_report_exhaustion() { dieOfExhaustion(); }

void livecxx::beginShutdown() {
  IsShuttingDown = true;
  signal(SIGALRM, [](int) { finishShutdown(); });
  alarm(SecondsForDestructors);
}

void livecxx::reportAndDie(Describer Describe) { fail(Describe); }

/// libstdc++'s would end in a std::terminate() that gives no reason.
LIVECXX_EXPORT void __livecxx_cell___cxa_pure_virtual() {
  if (isOwnProcess())
    fail([](Report &Out) { Out.add("pure", ""); });
  abi::__cxa_pure_virtual();
}

/// glibc's message would name Python and a generated function.
LIVECXX_EXPORT void __livecxx_cell___assert_fail(const char *Condition, const char *File,
                                                 unsigned Line, const char *) {
  if (isOwnProcess())
    fail([&](Report &Out) { Out.add("assertion", Condition); });
  fprintf(stderr, "%s:%u: Assertion `%s' failed.\n", File, Line, Condition);
  abort();
}
