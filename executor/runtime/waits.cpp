// The waits that are safe points: for time to pass, for input, and for a shell command.

#include "runtime.h"
#include "stop.h"

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdlib>
#include <ctime>
#include <poll.h>
#include <spawn.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

using namespace livecxx;

// What C99's scanf(), and _FORTIFY_SOURCE, call.
extern "C" int __isoc99_vfscanf(FILE *, const char *, va_list);
extern "C" char *__fgets_chk(char *, std::size_t, int, FILE *);
extern "C" std::size_t __fread_chk(void *, std::size_t, std::size_t, std::size_t, FILE *);

namespace {

/// Calls a function that fails with EINTR after any signal. Where the cell cannot stop, the wait
/// goes on: the code that follows must not run as if it were over.
template <class Function> int waitOrStop(Function Wait) {
  for (;;) {
    safePoint();
    if (int Result = Wait(); Result >= 0 || errno != EINTR || !isStopDue())
      return Result;
  }
}

int sleepOrStop(clockid_t Clock, int Flags, const timespec *Time, timespec *Remaining) {
  timespec Own;
  if (!Remaining)
    Remaining = &Own;
  return waitOrStop([&] {
    int Error = clock_nanosleep(Clock, Flags, Time, Remaining);
    if (!(Flags & TIMER_ABSTIME))
      Time = Remaining;
    return Error ? (errno = Error, -1) : 0;
  });
}

/// What was waited for has been cut short, so the cell must not go on.
[[noreturn]] void stopNow() {
  safePoint();
  stopByRollback();
}

} // namespace

LIVECXX_EXPORT int __livecxx_cell_nanosleep(const timespec *Time, timespec *Remaining) {
  return sleepOrStop(CLOCK_MONOTONIC, 0, Time, Remaining);
}

LIVECXX_EXPORT int __livecxx_cell_clock_nanosleep(clockid_t Clock, int Flags, const timespec *Time,
                                                  timespec *Remaining) {
  int Before = errno;
  return sleepOrStop(Clock, Flags, Time, Remaining) ? std::exchange(errno, Before) : 0;
}

LIVECXX_EXPORT int __livecxx_cell_usleep(useconds_t Microseconds) {
  timespec Time{Microseconds / 1'000'000, Microseconds % 1'000'000 * 1000};
  return __livecxx_cell_nanosleep(&Time, nullptr);
}

LIVECXX_EXPORT unsigned __livecxx_cell_sleep(unsigned Seconds) {
  timespec Time{Seconds, 0};
  return __livecxx_cell_nanosleep(&Time, &Time) ? Time.tv_sec : 0;
}

LIVECXX_EXPORT int __livecxx_cell_pause() { return waitOrStop(pause); }

LIVECXX_EXPORT int __livecxx_cell_poll(pollfd *Files, nfds_t Count, int Timeout) {
  return waitOrStop([&] { return poll(Files, Count, Timeout); });
}

LIVECXX_EXPORT int __livecxx_cell_select(int Count, fd_set *Read, fd_set *Write, fd_set *Except,
                                         timeval *Timeout) {
  return waitOrStop([&] { return select(Count, Read, Write, Except, Timeout); });
}

/// The command gets a process group of its own, for the stop button to interrupt.
LIVECXX_EXPORT int __livecxx_cell_system(const char *Command) {
  fflush(stdout);
  if (!Command || !isOwnProcess() || !isMainThread())
    return std::system(Command);
  safePoint();
  // As in system(), a handler for SIGCHLD must not take the shell's status.
  sigset_t Children, Before;
  sigemptyset(&Children);
  sigaddset(&Children, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &Children, &Before);
  posix_spawnattr_t Attributes;
  posix_spawnattr_init(&Attributes);
  posix_spawnattr_setsigmask(&Attributes, &Before);
  posix_spawnattr_setflags(&Attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  const char *Arguments[] = {"sh", "-c", Command, nullptr};
  pid_t Shell;
  int Status = W_EXITCODE(127, 0);
  bool WasDue = isStopDue();
  if (int Error = posix_spawn(&Shell, "/bin/sh", nullptr, &Attributes,
                              const_cast<char **>(Arguments), environ)) {
    errno = Error;
  } else {
    setForeground(Shell);
    if (!WasDue && isStopDue())
      kill(-Shell, SIGINT);
    if (TEMP_FAILURE_RETRY(waitpid(Shell, &Status, 0)) < 0)
      Status = -1;
    setForeground(0);
  }
  posix_spawnattr_destroy(&Attributes);
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
  if (!WasDue && isStopDue())
    stopNow();
  return Status;
}

void Reading::noteStop() {
  // A library that reads by itself would take the stop for the end of its input.
  if (!Depth)
    stopByRollback();
  IsStopped = true;
}

void Reading::stop() {
  IsStopped = false;
  stopNow();
}

LIVECXX_EXPORT int __livecxx_cell_getc(FILE *Stream) {
  return Reading::call([&] { return getc(Stream); });
}

LIVECXX_EXPORT int __livecxx_cell_fgetc(FILE *Stream) { return __livecxx_cell_getc(Stream); }

LIVECXX_EXPORT int __livecxx_cell_getchar() { return __livecxx_cell_getc(stdin); }

LIVECXX_EXPORT char *__livecxx_cell_fgets(char *Line, int Size, FILE *Stream) {
  return Reading::call([&] { return fgets(Line, Size, Stream); });
}

LIVECXX_EXPORT char *__livecxx_cell___fgets_chk(char *Line, std::size_t Room, int Size,
                                                FILE *Stream) {
  return Reading::call([&] { return __fgets_chk(Line, Room, Size, Stream); });
}

LIVECXX_EXPORT std::size_t __livecxx_cell_fread(void *Items, std::size_t Size, std::size_t Count,
                                                FILE *Stream) {
  return Reading::call([&] { return fread(Items, Size, Count, Stream); });
}

LIVECXX_EXPORT std::size_t __livecxx_cell___fread_chk(void *Items, std::size_t Room,
                                                      std::size_t Size, std::size_t Count,
                                                      FILE *Stream) {
  return Reading::call([&] { return __fread_chk(Items, Room, Size, Count, Stream); });
}

/// The C library's headers turn getline() into this.
LIVECXX_EXPORT ssize_t __livecxx_cell___getdelim(char **Line, std::size_t *Size, int End,
                                                 FILE *Stream) {
  return Reading::call([&] { return getdelim(Line, Size, End, Stream); });
}

LIVECXX_EXPORT ssize_t __livecxx_cell_getline(char **Line, std::size_t *Size, FILE *Stream) {
  return __livecxx_cell___getdelim(Line, Size, '\n', Stream);
}

#define LIVECXX_SCANNER(NAME, SCAN, STREAM, ...)                                                   \
  LIVECXX_EXPORT int __livecxx_cell_##NAME(__VA_ARGS__ __VA_OPT__(, ) const char *Format, ...) {   \
    va_list Targets;                                                                               \
    va_start(Targets, Format);                                                                     \
    int Count = Reading::call([&] { return SCAN(STREAM, Format, Targets); });                      \
    va_end(Targets);                                                                               \
    return Count;                                                                                  \
  }
LIVECXX_SCANNER(scanf, vfscanf, stdin)
LIVECXX_SCANNER(fscanf, vfscanf, Stream, FILE *Stream)
LIVECXX_SCANNER(__isoc99_scanf, __isoc99_vfscanf, stdin)
LIVECXX_SCANNER(__isoc99_fscanf, __isoc99_vfscanf, Stream, FILE *Stream)
