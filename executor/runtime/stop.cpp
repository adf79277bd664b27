// Ending a cell at a safe point, by an exception.
//
// The kernel's signal only sets a flag, which the user's loops poll (frontend/CodeGen/SafePoints.h)
// and which stays set until the cell ends. So a `catch (...)` puts a stop off only until the next
// safe point. If none comes in time, the kernel rolls the cell back.

#include "stop.h"
#include "runtime.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cxxabi.h>
#include <dlfcn.h>
#include <exception>
#include <pthread.h>
#include <typeinfo>
#include <unistd.h>
#include <unwind.h>

using namespace livecxx;

extern "C" _Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                    _Unwind_Exception *, _Unwind_Context *);
extern "C" bool livecxx_call(); // Only its address is taken.

namespace {

/// These two are also in executor/messages/.
constexpr int StopSignal = 62, InterruptSignal = 63;

pthread_t MainThread;
std::atomic<int> Foreground;

/// A poll that found the stack unfit, and how many more times it is to pass without looking.
struct Refusal {
  void *Poll;
  int Passes;
} Refusals[61];
constexpr int PassesBetweenWalks = 1 << 12;

/// libstdc++'s streams and futures swallow every exception but a thread's cancellation. So a stop
/// derives from that class, which C++ cannot say, since its destructor is private.
abi::__si_class_type_info
    StopType("N7livecxx4StopE",
             static_cast<const abi::__class_type_info *>(&typeid(abi::__forced_unwind)));

thread_local bool HasMetNoexcept;

/// The type of a handler that catches nothing, and notes that the unwinder has asked.
struct NoexceptMark : std::type_info {
  NoexceptMark() : type_info("*noexcept") {}

  bool __do_catch(const type_info *, void **, unsigned) const override {
    HasMetNoexcept = true;
    return false;
  }
};

/// A C library would be left with its locks held, and its records half written.
bool expectsExceptions(_Unwind_Context *Frame) {
  Dl_info Code, Runtime;
  if (_Unwind_GetLanguageSpecificData(Frame) ||
      !dladdr(reinterpret_cast<void *>(_Unwind_GetRegionStart(Frame)), &Code))
    return true;
  dladdr(&MainThread, &Runtime);
  return Code.dli_fbase == Runtime.dli_fbase ||
         (Code.dli_sname && std::string_view(Code.dli_sname).starts_with("_Z"));
}

bool isNoexcept(_Unwind_Context *Frame) {
  // A search for the handler of a foreign exception changes nothing.
  _Unwind_Exception Foreign{};
  HasMetNoexcept = false;
  __gxx_personality_v0(1, _UA_SEARCH_PHASE, Foreign.exception_class, &Foreign, Frame);
  return HasMetNoexcept;
}

/// Whether an exception could get from here to the executor, and end a step of the cell there. A
/// call from the executor that lies within another is that of a helper, which shows a value.
bool isStackFit() {
  int Calls = 0;
  auto Visit = [](_Unwind_Context *Frame, void *State) {
    int &Calls = *static_cast<int *>(State);
    Calls += _Unwind_GetRegionStart(Frame) == std::uintptr_t(&livecxx_call);
    bool GoesOn = Calls || (expectsExceptions(Frame) && !isNoexcept(Frame));
    return GoesOn ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(Visit, &Calls);
  return Calls == 1;
}

/// Destructors, and handlers that tidy up after a stop, are left to finish.
bool isTidying() { return std::uncaught_exceptions() || isHandlingStop(); }

bool mayThrow() {
  int Error = errno;
  bool May = isStopDue() && !isTidying() && isStackFit();
  errno = Error;
  return May;
}

/// The loop at `Poll` has seen the flag. An outer loop's poll may be fit though its own is not, and
/// must not be kept waiting by a walk in each round.
[[gnu::noinline]] bool mayStopAt(void *Poll) {
  if (!isMainThread())
    return false;
  Refusal &Last = Refusals[std::uintptr_t(Poll) % std::size(Refusals)];
  if (Last.Poll == Poll && Last.Passes--)
    return false;
  bool May = mayThrow();
  Last = May ? Refusal{} : Refusal{Poll, PassesBetweenWalks};
  return May;
}

// `preserve_all` saves vector registers at the width that the callee is built for, while a caller
// counts on its own width.
[[clang::preserve_all]] bool mayStopSavingXmm() { return mayStopAt(__builtin_return_address(0)); }
[[clang::preserve_all, gnu::target("avx")]] bool mayStopSavingYmm() {
  return mayStopAt(__builtin_return_address(0));
}

} // namespace

extern "C" {
[[gnu::visibility("default")]] std::atomic<bool> __livecxx_stop_requested;
[[gnu::visibility("default")]] NoexceptMark __livecxx_noexcept;
}

extern "C" decltype(&mayStopSavingXmm) livecxx_choose_may_stop() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx") ? mayStopSavingYmm : mayStopSavingXmm;
}

LIVECXX_EXPORT bool __livecxx_may_stop()
    __attribute__((preserve_all, ifunc("livecxx_choose_may_stop")));

LIVECXX_EXPORT void __livecxx_stop() {
  abi::__cxa_throw(abi::__cxa_allocate_exception(1), &StopType, nullptr);
}

LIVECXX_EXPORT void livecxx_forget_stop() {
  // Writing would copy the page in each checkpoint.
  if (__livecxx_stop_requested) {
    __livecxx_stop_requested = false;
    std::ranges::fill(Refusals, Refusal{});
  }
}

LIVECXX_EXPORT void livecxx_listen_for_stop() {
  MainThread = pthread_self();
  pthread_atfork(nullptr, nullptr, livecxx_forget_stop);
  struct sigaction Action{};
  Action.sa_handler = [](int) {
    int Error = errno;
    __livecxx_stop_requested = true;
    if (int Group = Foreground)
      kill(-Group, SIGINT);
    errno = Error;
  };
  Action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(StopSignal, &Action, nullptr);
}

bool livecxx::isMainThread() { return pthread_equal(pthread_self(), MainThread); }

bool livecxx::isStopDue() { return __livecxx_stop_requested && isMainThread(); }

void livecxx::safePoint() {
  if (mayThrow())
    __livecxx_stop();
}

void livecxx::stopByRollback() {
  raise(InterruptSignal);
  // The cell has blocked that signal, and the kernel's patience will run out.
  for (;;)
    pause();
}

bool livecxx::isHandlingStop() {
  return std::current_exception() && abi::__cxa_current_exception_type() == &StopType;
}

void livecxx::setForeground(int Group) { Foreground = Group; }

LIVECXX_EXPORT int livecxx_is_stop_requested() { return __livecxx_stop_requested; }
