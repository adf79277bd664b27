// What a process does around `main`, for a `main` that runs in a session and for %%program.

#include "program.h"
#include "checks.h"
#include "stop.h"

#include <csetjmp>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <cxxabi.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

using namespace livecxx;

LIVECXX_EXPORT void livecxx_heap_inspect(bool IsShared);
LIVECXX_EXPORT void livecxx_heap_report();

namespace {

using MainFunction = int (*)(int, char **, char **);

/// Those of the program that has this process to itself, and a null; or else none.
auto &ProgramArguments = *new std::vector<char *>;

bool isProgram() { return !ProgramArguments.empty(); }

nlink_t threadCount() {
  struct stat Tasks{};
  stat("/proc/self/task", &Tasks);
  return Tasks.st_nlink;
}

/// OpenMP's wait for work, and do not count.
bool hasThreadsBeyond(nlink_t Count) {
  return threadCount() > Count && !ask(Question::Threads).empty();
}

/// The Itanium ABI's record of the exceptions that a thread is throwing and handling.
struct ExceptionState {
  void *Caught;
  unsigned Uncaught;

  static ExceptionState &get() {
    return *reinterpret_cast<ExceptionState *>(abi::__cxa_get_globals());
  }
};

/// What the C library remembers between calls of rand() and of getopt(). Each run of a program
/// starts with none of that from the run before.
class SavedLibraryState {
public:
  SavedLibraryState() {
    // A table is complete only while another is in use.
    alignas(std::uint32_t) char Spare[8];
    Table = initstate(1, Spare, sizeof Spare);
    std::memcpy(Copy, Table, sizeOf(Table));
    setstate(Copy);
  }
  ~SavedLibraryState() {
    setstate(Table);
    optind = NextOption;
  }
  SavedLibraryState(const SavedLibraryState &) = delete;

private:
  /// The first word of a table gives its kind, in the remainder by five.
  static std::size_t sizeOf(const char *Table) {
    constexpr std::size_t Sizes[] = {8, 32, 64, 128, 256};
    return Sizes[*reinterpret_cast<const std::uint32_t *>(Table) % std::size(Sizes)];
  }

  alignas(std::uint32_t) char Copy[256];
  char *Table;
  const int NextOption = optind;
};

/// The outermost call of `main` on a thread. The session gets its streams back when it ends.
struct Invocation {
  static constinit inline thread_local Invocation *Current = nullptr;

  Invocation() { Current = this; }
  ~Invocation() {
    Current = nullptr;
    stopWatchingForLeaks();
  }

  void runExitHandlers() {
    while (!ExitHandlers.empty()) {
      void (*Handler)() = ExitHandlers.back();
      ExitHandlers.pop_back();
      Handler();
    }
  }

  const SavedStreams Streams;
  SavedLibraryState Library;
  const pid_t Process = getpid();
  const nlink_t Threads = threadCount();
  const ExceptionState Exceptions = ExceptionState::get();
  std::vector<void (*)()> ExitHandlers;
  sigjmp_buf Exit;
  volatile int Status = 0;
};

/// Jumps out of `main`, and so destroys no local variable, as in a program. It returns if there is
/// no `main` to leave, or if a thread that `main` started may be using those variables.
void leaveMain(int Status) {
  Invocation *This = Invocation::Current;
  if (!This || This->Process != getpid() || hasThreadsBeyond(This->Threads))
    return;
  flushFiles();
  closeFilebufsBetween(__builtin_frame_address(0), This);
  ExceptionState::get() = This->Exceptions;
  This->Status = Status;
  siglongjmp(This->Exit, 1);
}

[[noreturn]] void exitProgram(int Status) {
  runAllDestructors(); // before those of the libraries, which they may need
  std::exit(Status);
}

/// This comes before the handler that reports the exit to the kernel, and ends the process.
void finishProgram(int, void *) {
  runAllDestructors();
  fflush(nullptr);
  if (isOwnProcess()) {
    livecxx_heap_inspect(/*IsShared=*/false);
    livecxx_heap_report();
  }
}

} // namespace

bool livecxx::addExitHandler(void (*Handler)()) {
  if (Invocation::Current)
    Invocation::Current->ExitHandlers.push_back(Handler);
  return Invocation::Current;
}

/// Give this process to one program. `Arguments` has `Count` strings, one after another.
LIVECXX_EXPORT void __livecxx_begin_program(int Count, const char *Arguments, const char *Input) {
  OwnCode Scope;
  for (; Count--; Arguments += std::strlen(Arguments) + 1)
    ProgramArguments.push_back(strdup(Arguments));
  ProgramArguments.push_back(nullptr);
  on_exit(finishProgram, nullptr);
  if (int File = *Input ? open(Input, O_RDONLY) : -1; File >= 0) {
    dup2(File, STDIN_FILENO);
    close(File);
  }
}

/// Every call of `main` from outside it comes here (frontend/CodeGen/MainCalls.h). With no
/// `Arguments`, it gets those of a program.
LIVECXX_EXPORT int __livecxx_run_main(MainFunction Main, int HasStatus, int Count, char **Arguments,
                                      char **Environment) {
  static thread_local bool HasProgramStarted;
  char Name[] = "main", *OnlyName[] = {Name, nullptr};
  if (!Count && !Arguments) {
    Count = isProgram() ? ProgramArguments.size() - 1 : 1;
    Arguments = isProgram() ? ProgramArguments.data() : OnlyName;
  }
  auto Call = [=] {
    const int Returned = Main(Count, Arguments, Environment ? Environment : environ);
    return HasStatus ? Returned : 0;
  };
  if (Invocation::Current || HasProgramStarted)
    return Call();
  if (isProgram()) {
    HasProgramStarted = true;
    watchForLeaks();
    const int Status = Call();
    reportLeaks();
    exitProgram(Status);
  }

  Invocation This;
  if (!sigsetjmp(This.Exit, /*savemask=*/1)) {
    watchForLeaks();
    This.Status = Call();
    This.runExitHandlers();
    reportLeaks();
  }
  if (This.Process != getpid()) // It is a fork that `main` made, and its parent wants the status.
    std::exit(This.Status);
  flushOutput();
  if (This.Status)
    warn("status", [&](Report &Out) { Out.add("status", This.Status); });
  return This.Status;
}

LIVECXX_EXPORT void __livecxx_cell_exit(int Status) {
  if (isProgram())
    exitProgram(Status);
  if (Invocation::Current)
    Invocation::Current->runExitHandlers();
  leaveMain(Status);
  std::exit(Status);
}

LIVECXX_EXPORT void __livecxx_cell__exit(int Status) {
  leaveMain(Status);
  _exit(Status);
}

LIVECXX_EXPORT void __livecxx_cell__Exit(int Status) { __livecxx_cell__exit(Status); }

/// In `main` this lets the other threads finish, and then exits.
LIVECXX_EXPORT void __livecxx_cell_pthread_exit(void *Result) {
  const Invocation *This = Invocation::Current;
  if (!isOwnProcess() || !isMainThread() || !(This || isProgram()))
    pthread_exit(Result);
  while (hasThreadsBeyond(This ? This->Threads : 0)) {
    safePoint();
    usleep(5000);
  }
  __livecxx_cell_exit(EXIT_SUCCESS);
}
