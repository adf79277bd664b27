// Calls from the executor into cells, and from cells back into the executor.

#include "frames.h"
#include "runtime.h"
#include "stop.h"

#include <atomic>
#include <cerrno>
#include <cfenv>
#include <cstring>
#include <cxxabi.h>
#include <dlfcn.h>
#include <exception>
#include <unistd.h>
#include <unwind.h>
#include <utility>

using namespace livecxx;

namespace {

using Word = std::uint64_t;
using Function = Word (*)(Word, Word, Word, Word, Word, Word);
using Listener = void (*)(Question, Word, Word, const void *);

/// One thread at a time may run the executor's Python, which has one channel.
/// This is no mutex, since a checkpoint could inherit one that was locked.
enum class Turn { NoCell, Taken, Free };
std::atomic<Turn> CurrentTurn = Turn::NoCell;
Listener CurrentListener;
/// Not 0 while the user's Python runs, which has given up the turn as a cell's code does.
std::atomic<int> Yields;

/// Set while this thread waits in ask(), and so has the turn.
thread_local std::string *AwaitedAnswer;
thread_local std::string LastAnswer;
thread_local std::string ThrowReport;

/// What a cell sets on its thread and Python must neither change nor suffer, such as a trap on
/// inexact arithmetic.
struct ThreadState {
  ThreadState() { std::fegetenv(&Floats); }

  void restore() const {
    std::fesetenv(&Floats);
    errno = Error;
  }

  int Error = errno;
  std::fenv_t Floats;
};

void setTurn(Turn Next) {
  CurrentTurn = Next;
  CurrentTurn.notify_all();
}

bool takeTurn() {
  for (;;) {
    Turn Seen = Turn::Free;
    if (CurrentTurn.compare_exchange_strong(Seen, Turn::Taken))
      return true;
    if (Seen == Turn::NoCell)
      return false;
    CurrentTurn.wait(Seen);
  }
}

/// Adds an exception that is still looking for its handler. The Itanium ABI has the object follow
/// the unwinder's header, unless it is thrown again from an `exception_ptr`.
void addExceptionInFlight(Report &Out, _Unwind_Exception *Header) {
  constexpr Word Primary = 0x474E5543'432B2B00, Dependent = Primary + 1; // "GNUCC++"
  constexpr int PrimaryOfDependent = -10;                                // in words
  if (Header->exception_class != Primary && Header->exception_class != Dependent)
    return;
  void *Object = Header->exception_class == Primary
                     ? Header + 1
                     : reinterpret_cast<void **>(Header)[PrimaryOfDependent];
  try {
    std::rethrow_exception(*std::launder(reinterpret_cast<std::exception_ptr *>(&Object)));
  } catch (...) {
    Out.addException();
  }
}

/// The unwinder searches for a handler before it unwinds anything. If the
/// search gets here, no cell catches the exception, and the frame that threw it
/// is still on the stack. Exceptions that cells do catch cost nothing extra.
[[gnu::used]] _Unwind_Reason_Code noteThrow(int, _Unwind_Action Actions, _Unwind_Exception_Class,
                                            _Unwind_Exception *,
                                            _Unwind_Context *) asm("noteThrow");
_Unwind_Reason_Code noteThrow(int, _Unwind_Action Actions, _Unwind_Exception_Class,
                              _Unwind_Exception *Header, _Unwind_Context *) {
  if (Actions & _UA_SEARCH_PHASE) {
    makeRoom();
    ThrowReport.clear();
    Report(ThrowReport).addFrames();
    if (hasLastStop() && !isStopDue())
      lastStop([&](Report &Out) {
        Out.add("uncaught", "");
        addExceptionInFlight(Out, Header);
      });
  }
  return _URC_CONTINUE_UNWIND;
}

[[gnu::noinline, clang::disable_tail_calls]] Word callNotingThrows(Function Callee,
                                                                   const Word *Args) {
  // 0x1b is DW_EH_PE_pcrel | DW_EH_PE_sdata4.
  asm(".cfi_personality 0x1b, noteThrow");
  return Callee(Args[0], Args[1], Args[2], Args[3], Args[4], Args[5]);
}

} // namespace

std::string livecxx::ask(Question Kind, Word First, Word Second, const void *Object) {
  std::string Answer;
  std::string *Outer = AwaitedAnswer;
  if (!Outer && !takeTurn())
    return Answer;
  OwnCode OfPython;
  ThreadState OfCell;
  std::fesetenv(FE_DFL_ENV);
  if (OfCell.Error == ENOMEM)
    makeRoom();
  AwaitedAnswer = &Answer;
  CurrentListener(Kind, First, Second, Object);
  AwaitedAnswer = Outer;
  if (!Outer)
    setTurn(Turn::Free);
  OfCell.restore();
  return Answer;
}

bool livecxx::isAsking() { return AwaitedAnswer; }

void livecxx::forgetCell() {
  CurrentTurn = Turn::NoCell;
  AwaitedAnswer = nullptr;
}

LIVECXX_EXPORT void livecxx_answer(const char *Bytes, std::size_t Size) {
  AwaitedAnswer->assign(Bytes, Size);
}

LIVECXX_EXPORT void livecxx_begin_cell(Listener ForCell, Word Session) {
  if (isOwnProcess()) {
    repairOutput();
    repairInput();
    takeReserve();
  }
  setOwner(Session);
  beginDebugging();
  CurrentListener = ForCell;
  setTurn(Turn::Taken);
}

LIVECXX_EXPORT void livecxx_end_cell() {
  setTurn(Turn::NoCell);
  flushOutput();
  if (!isOwnProcess())
    return;
  if (!makeRoom())
    dieOfExhaustion();
  flushFiles();
}

/// Let any thread ask, until livecxx_take_turn() is given the result. This one may be in ask().
LIVECXX_EXPORT void *livecxx_yield_turn() {
  ++Yields;
  setTurn(Turn::Free);
  return std::exchange(AwaitedAnswer, nullptr);
}

LIVECXX_EXPORT void livecxx_take_turn(void *Awaited) {
  takeTurn();
  AwaitedAnswer = static_cast<std::string *>(Awaited);
  --Yields;
}

/// Between these two, the user's Python is the running cell.
LIVECXX_EXPORT void livecxx_begin_python(Listener ForCell, Word Session) {
  livecxx_begin_cell(ForCell, Session);
  livecxx_yield_turn();
}

LIVECXX_EXPORT void livecxx_run_deferred();

LIVECXX_EXPORT void livecxx_end_python() {
  livecxx_run_deferred();
  livecxx_take_turn(nullptr);
  livecxx_end_cell();
}

/// Call a function of a cell with six arguments, of which it may take fewer.
/// Gives false if it threw, and then livecxx_throw_report() tells more.
LIVECXX_EXPORT bool livecxx_call(Function Callee, const Word *Args, Word *Result) {
  static thread_local ThreadState OfCells = (errno = 0, ThreadState());
  ThreadState OfPython;
  bool YieldsTurn = !AwaitedAnswer && !Yields && CurrentTurn != Turn::NoCell;
  bool Returned = true;
  pid_t Caller = getpid();
  Frame *const CallersFrame = newestFrame();
  if (YieldsTurn) {
    pollSoon();
    setTurn(Turn::Free);
  }
  try {
    OwnCode OfCell(false);
    OfCells.restore();
    *Result = callNotingThrows(Callee, Args);
  } catch (abi::__forced_unwind &) {
    // pthread_exit() would leave a process that never answers.
    if (!isHandlingStop())
      std::terminate();
    Report(ThrowReport).add("stopped", "");
    Returned = false;
  } catch (const std::bad_alloc &) {
    Report(ThrowReport).addException();
    Returned = false;
    // If what ran stayed, the memory that it took would be missing from every later cell.
    if (isOwnProcess() && !takeReserve())
      dieOfExhaustion(ThrowReport);
  } catch (...) {
    Report(ThrowReport).addException();
    Returned = false;
  }
  newestFrame() = CallersFrame;
  OfCells = ThreadState();
  if (OfCells.Error == ENOMEM)
    makeRoom();
  OfPython.restore();
  // A fork that the cell made ends with its statement: it is no executor.
  if (getpid() != Caller) {
    flushOutput();
    _exit(Returned ? 0 : 1);
  }
  if (YieldsTurn)
    takeTurn();
  else if (AwaitedAnswer)
    flushOutput();
  return Returned;
}

LIVECXX_EXPORT const char *livecxx_throw_report(std::size_t *Size) {
  *Size = ThrowReport.size();
  return ThrowReport.data();
}

/// Stop until the kernel has looked at an object. Gives the answer's size.
LIVECXX_EXPORT std::size_t __livecxx_send(Word Message, Word Type, const void *Object) {
  flushOutput();
  LastAnswer = ask(Question::Send, Message, Type, Object);
  return LastAnswer.size();
}

LIVECXX_EXPORT std::size_t __livecxx_reply(void *Buffer, std::size_t Size) {
  std::memset(Buffer, 0, Size);
  return LastAnswer.copy(static_cast<char *>(Buffer), Size);
}

struct LibraryVariable {
  const char *Name;
  void *Symbol;
};

extern "C" void *__emutls_get_address(void *Control);

/// This thread's copy of a thread-local variable that a library or a source file defines.
LIVECXX_EXPORT void *__livecxx_library_tls(const LibraryVariable *Variable) {
  void *InLibrary = dlsym(RTLD_DEFAULT, Variable->Name);
  return InLibrary ? InLibrary : __emutls_get_address(Variable->Symbol);
}
