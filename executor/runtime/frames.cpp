// The debugger's hooks. The kernel decides where to stop, but it is not asked at each statement:
// its last answer says which breakpoints there are, and how deep a step may go.

#include "frames.h"

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <optional>
#include <pthread.h>
#include <unistd.h>
#include <vector>
#include <x86intrin.h>

using namespace livecxx;

namespace {

using Word = std::uint64_t;

constexpr Word DebugMessage = 17;
enum class Event : Word { Start, Poll, Step, Return, Breakpoint, BadCondition, Failure };
enum class Resume : Word { Continue, StepIn, StepOver, StepOut, AsBefore };

/// A running cell asks this often whether the user has pressed pause or set a breakpoint: every
/// 50 ms or so. A signal from the kernel would cut the cell's sleeps and reads short.
constexpr Word CyclesBetweenPolls = 1 << 27;
constexpr Word Never = -1, AnyDepth = -1;
constexpr int MostFrames = 1000;
constexpr Word MostSlots = 1 << 16;
constexpr unsigned SecondsToReachKernel = 5;

/// Takes the addresses of a frame's variables.
using Condition = bool (*)(void *const *);
const auto Always = Condition(1);
/// By site. Null where there is no breakpoint.
using Breakpoints = std::vector<Condition>;

thread_local Frame *Newest;
thread_local sigjmp_buf *ConditionsExit;
/// Until this is set, no thread has frames. Asking a thread that never had any would allocate.
std::atomic<bool> AreFramesInUse;

// Only the thread that has stopped changes these.
std::atomic<bool> IsStopped, HasStarted;
std::atomic<Word> NextPoll;
/// An old list is never freed, since another thread may be reading it.
std::atomic<const Breakpoints *> CurrentBreakpoints;
/// The thread that steps stops at a statement up to one depth, and on returning from up to another.
std::atomic<pthread_t> Stepper;
std::atomic<Word> StatementDepth, ReturnDepth;

/// While it lives, every other thread waits at its next statement.
class Stop {
public:
  Stop() {
    while (IsStopped.exchange(true))
      IsStopped.wait(true);
  }
  ~Stop() {
    IsStopped = false;
    IsStopped.notify_all();
    errno = Error;
  }

private:
  int Error = errno;
  OwnCode Scope;
};

Word depthOf(Frame &F) {
  if (!F.Depth)
    F.Depth = F.Caller ? depthOf(*F.Caller) + 1 : 1;
  return F.Depth;
}

Condition breakpointAt(Word Site) {
  const Breakpoints *All = CurrentBreakpoints.load(std::memory_order_acquire);
  return All && Site < All->size() ? (*All)[Site] : nullptr;
}

/// Code that the kernel calls, to show a value or to test a condition, never stops.
bool mayStop() { return !isAsking() && !ConditionsExit; }

/// The event, how many frames follow, and for each its address, its site, its number of slots and
/// those. After a crash the list may lead anywhere, so it is read with care.
std::string describe(Event Why, const Frame *Innermost) {
  std::vector<Word> Words{Word(Why), 0};
  auto Read = [](const void *From, void *To, std::size_t Size) {
    return livecxx_read(static_cast<const char *>(From), static_cast<char *>(To), Size) == Size;
  };
  Frame Copy;
  for (const Frame *At = Innermost; At && Words[1] < MostFrames; At = Copy.Caller, ++Words[1]) {
    if (!Read(At, &Copy, sizeof Copy) || Copy.Slots > MostSlots)
      break;
    Words.insert(Words.end(), {Word(At + 1), Copy.Site, Copy.Slots});
    Words.resize(Words.size() + Copy.Slots);
    Read(At + 1, Words.data() + Words.size() - Copy.Slots, Copy.Slots * sizeof(Word));
  }
  return {reinterpret_cast<const char *>(Words.data()), Words.size() * sizeof(Word)};
}

/// The answer is a `Resume`, whether the breakpoints have changed, and then each one's site and
/// condition. It is empty if no cell runs.
std::vector<Word> tellKernel(const std::string &Message) {
  flushOutput();
  const std::string Bytes = ask(Question::Send, DebugMessage, Message.size(), Message.data());
  std::vector<Word> Answer(Bytes.size() / sizeof(Word));
  Bytes.copy(reinterpret_cast<char *>(Answer.data()), Answer.size() * sizeof(Word));
  return Answer;
}

void setBreakpoints(std::span<const Word> Pairs) {
  auto *All = new Breakpoints;
  for (std::size_t At = 0; At + 1 < Pairs.size(); At += 2) {
    All->resize(std::max(All->size(), Pairs[At] + 1));
    (*All)[Pairs[At]] = Condition(Pairs[At + 1]);
  }
  CurrentBreakpoints = All;
}

void stopAt(Event Why, Frame &F) {
  const bool IsPoll = Why == Event::Start || Why == Event::Poll;
  const std::vector<Word> Answer = tellKernel(describe(Why, IsPoll ? nullptr : &F));
  if (Answer.empty()) {
    NextPoll = Never;
    StatementDepth = ReturnDepth = 0;
    CurrentBreakpoints = nullptr;
    return;
  }
  if (Answer[1])
    setBreakpoints(std::span(Answer).subspan(2));
  NextPoll = __rdtsc() + CyclesBetweenPolls;
  const auto How = Resume(Answer[0]);
  if (How == Resume::AsBefore)
    return;
  if (Why != Event::Start) // Then it is the cell's own thread, whichever has asked.
    Stepper = pthread_self();
  const Word Here = How == Resume::Continue ? 0 : How == Resume::StepIn ? AnyDepth : depthOf(F);
  StatementDepth = Here - (How == Resume::StepOut);
  ReturnDepth = Here;
}

/// Why to stop at a breakpoint, if at all. A condition that crashes or throws costs nothing more.
std::optional<Event> test(Condition Holds, Frame &F) {
  if (Holds == Always)
    return Event::Breakpoint;
  const int Error = errno;
  const bool WasOwnCode = setOwnCode(false);
  volatile auto Outcome = Event::BadCondition;
  if (sigjmp_buf Exit; !sigsetjmp(Exit, /*savemask=*/0)) {
    ConditionsExit = &Exit;
    try {
      Outcome = Holds(reinterpret_cast<void **>(&F + 1)) ? Event::Breakpoint : Event::Poll;
    } catch (...) {
    }
  }
  ConditionsExit = nullptr;
  Newest = &F;
  setOwnCode(WasOwnCode);
  errno = Error;
  return Outcome == Event::Poll ? std::nullopt : std::optional(Event(Outcome));
}

bool isStepDue(const std::atomic<Word> &Limit, const Frame &F) {
  return F.Depth <= Limit.load(std::memory_order_relaxed) && pthread_equal(Stepper, pthread_self());
}

bool isPollDue() { return __rdtsc() >= NextPoll.load(std::memory_order_relaxed); }

[[gnu::noinline]] void attendTo(Frame &F) {
  if (!mayStop())
    return;
  if (IsStopped || isPollDue())
    if (Stop Others; isPollDue())
      stopAt(HasStarted.exchange(true) ? Event::Poll : Event::Start, F);
  std::optional<Event> Why;
  if (Condition Holds = breakpointAt(F.Site))
    Why = test(Holds, F);
  if (!Why && !isStepDue(StatementDepth, F))
    return;
  // While this thread waited for its turn, the user may have taken the reason away.
  if (Stop Others; Why ? breakpointAt(F.Site) != nullptr : isStepDue(StatementDepth, F))
    stopAt(Why.value_or(Event::Step), F);
}

} // namespace

LIVECXX_EXPORT Frame **__livecxx_newest_frame() {
  if (!AreFramesInUse.load(std::memory_order_relaxed)) [[unlikely]]
    if (!AreFramesInUse.exchange(true))
      pthread_atfork(nullptr, nullptr, [] { IsStopped = false; });
  return &Newest;
}

/// A frame has come to a site.
LIVECXX_EXPORT void __livecxx_step(Frame *F) {
  depthOf(*F);
  if (IsStopped.load(std::memory_order_relaxed) || breakpointAt(F->Site) ||
      isStepDue(StatementDepth, *F) || isPollDue()) [[unlikely]]
    attendTo(*F);
}

/// A frame has been unlinked, and its function is about to return.
LIVECXX_EXPORT void __livecxx_return(Frame *F) {
  if (F->Caller && F->Depth && isStepDue(ReturnDepth, *F) && mayStop()) [[unlikely]]
    if (Stop Others; isStepDue(ReturnDepth, *F))
      stopAt(Event::Return, *F->Caller);
}

Frame *&livecxx::newestFrame() { return Newest; }

void livecxx::beginDebugging() {
  Stepper = pthread_self();
  StatementDepth = ReturnDepth = 0;
  HasStarted = false;
  pollSoon();
}

void livecxx::pollSoon() { NextPoll = 0; }

void livecxx::abandonCondition() {
  if (AreFramesInUse && ConditionsExit)
    siglongjmp(*ConditionsExit, 1);
}

bool livecxx::hasLastStop() { return AreFramesInUse && Newest && mayStop(); }

void livecxx::lastStop(Describer Describe, void (*OnHang)(int)) {
  Stop Others;
  // The failure may have come with a lock held that Python needs. One poll shows whether it has.
  if (OnHang) {
    signal(SIGALRM, OnHang);
    alarm(SecondsToReachKernel);
    tellKernel(describe(Event::Poll, nullptr));
    alarm(0);
  }
  std::string Message = describe(Event::Failure, Newest);
  Report Out(Message);
  Describe(Out);
  tellKernel(Message);
  StatementDepth = ReturnDepth = 0;
}
