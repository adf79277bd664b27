// What the files of the runtime share. Cells never include this.
//
// The library has four kinds of exported function:
//   livecxx_*           are called by the executor, through ctypes;
//   __livecxx_*         are called by code that the frontend generates;
//   __livecxx_cell_NAME is what a cell gets when it refers to NAME;
//   __livecxx_sanitized_NAME is the same, under AddressSanitizer only.

#ifndef LIVECXX_RUNTIME_H
#define LIVECXX_RUNTIME_H

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

#pragma GCC visibility push(hidden)

#define LIVECXX_EXPORT extern "C" [[gnu::visibility("default")]]

namespace livecxx {

// process.cpp

/// Whether this process is an executor that has a process to itself: neither
/// the host of an in-process session, nor a fork that a cell made.
bool isOwnProcess();

/// The descriptor of the channel to the kernel, if isOwnProcess().
int channel();

/// The channel's descriptor and the next two are the executor's own.
constexpr int OwnDescriptors = 3;

/// Copy as much of a range as can be read, and give its size.
LIVECXX_EXPORT std::size_t livecxx_read(const char *From, char *To, std::size_t Size);

// calls.cpp

/// The values are those of `Question` in native.py.
enum class Question { Send, Input, Closed, Warn, Threads };

/// Ask the kernel, from any thread. The answer is empty if no cell is running.
std::string ask(Question Kind, std::uint64_t First = 0, std::uint64_t Second = 0,
                const void *Object = nullptr);

/// Whether this thread waits in ask(), so that what it runs meanwhile is run for the kernel.
bool isAsking();

/// From now on no cell is running here, so nothing is asked.
void forgetCell();

// report.cpp

/// Writes an account of a failure, as records of the form "key value\0", which
/// kernel/session/running/crash_report.py reads. It allocates no memory unless it
/// writes to a string, so that a signal handler can use it.
class Report {
public:
  explicit Report(int Descriptor) : Descriptor(Descriptor) {}
  explicit Report(std::string &Text) : Text(&Text) {}

  void add(std::string_view Key, std::string_view Value);
  void add(std::string_view Key, std::int64_t Value);

  /// Add a record for each caller, innermost first.
  void addFrames();

  /// Add the type and message of the exception that is being handled, if any.
  void addException();

  /// Add an address, and the block or variable that it is in or has strayed from.
  void addMemory(std::uintptr_t At);

  void write(std::string_view Bytes);

private:
  int Descriptor = -1;
  std::string *Text = nullptr;
};

/// Refers to a function that adds to a report. Unlike std::function, it never allocates.
class Describer {
public:
  template <class F>
  Describer(const F &Function)
      : Function(&Function),
        Call([](const void *Its, Report &Out) { (*static_cast<const F *>(Its))(Out); }) {}

  void operator()(Report &Out) const { Call(Function, Out); }

private:
  const void *Function;
  void (*Call)(const void *, Report &);
};

// checks.cpp

/// Tell the kernel of a mistake, with the stack, and go on. Gives whether it heard.
bool warn(std::string_view Check, Describer Describe);

[[noreturn]] void failCheck(std::string_view Check, Describer Describe);

/// Let each place warn of an overflow again.
void forgetOverflows();

// faults.cpp

void reportFaults();

/// End an executor's own process.
[[noreturn]] void reportAndDie(Describer Describe);

/// From now on a failure only cuts short the destructor that is running.
void beginShutdown();

/// End the process, since its memory is used up. `Records` are more for the report.
[[noreturn]] void dieOfExhaustion(std::string_view Records = {});

// reserve.cpp

bool isMemoryExhausted();

/// Set address space aside, if there is enough. Gives whether some is set aside now.
bool takeReserve();

/// Give up the reserve if memory is exhausted. Gives whether there is room now.
bool makeRoom();

// heap.cpp

void startHeap();

/// Says whether this thread runs the executor's own code, and gives what was said before. What that
/// allocates is the C library's, and lies apart from the blocks of cells.
bool setOwnCode(bool IsOwn);

class OwnCode {
public:
  explicit OwnCode(bool IsOwn = true) : Before(setOwnCode(IsOwn)) {}
  ~OwnCode() { setOwnCode(Before); }
  OwnCode(const OwnCode &) = delete;

private:
  bool Before;
};

// output.cpp

void captureOutput();
void repairOutput();
void flushOutput();

// input.cpp

void captureInput();
void repairInput();
bool isCapturedInput(const FILE *Stream);

// files.cpp

/// Write out what FILEs and file streams hold, so far as that takes no waiting.
void flushFiles();

/// Whether a write of that size would neither block nor raise SIGPIPE.
bool takesWithoutWaiting(int Descriptor, std::size_t Size);
std::size_t writeWithoutWaiting(int Descriptor, std::string_view Bytes);

/// Replace a descriptor by one that only names its file, and so shares no position and no lock.
LIVECXX_EXPORT void livecxx_detach_file(int Descriptor);

// filebufs.cpp

void watchFilebufs();
void flushFilebufs();
void dropFilebufOutput(int Descriptor);

// imports.cpp

struct Redirection {
  template <typename F>
  Redirection(std::string_view Symbol, F *Replacement)
      : Symbol(Symbol), Replacement(reinterpret_cast<void *>(Replacement)) {}

  std::string_view Symbol;
  void *Replacement;
};

/// Redirect the calls that are made by the library which holds the address `InLibrary`.
void redirectImports(const void *InLibrary, std::span<const Redirection> Redirections);

// lifetime.cpp

/// Destructors that are registered from now on belong to this session.
void setOwner(std::uint64_t Session);
void runAllDestructors();

} // namespace livecxx

#pragma GCC visibility pop

#endif
