// An executor's own process: claiming it, copying it, reading it and ending it.

#include "runtime.h"

#include <algorithm>
#include <bitset>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace livecxx;

namespace {

pid_t OwnProcess;
int Channel = -1;
bool IsCopying;
void (*OnWaking)();

/// The descriptors of cells that a checkpoint holds too.
std::bitset<1024> Shared;

/// A cell's fork must not speak for the executor, nor hide that it has died.
void leaveChannel() {
  if (IsCopying || Channel < 0)
    return;
  close(Channel);
  Channel = -1;
  livecxx::forgetCell();
}

/// glibc's other name for vfork(). The sanitizer's vfork() crashes on a signal's stack, which is
/// where the debugger has a crashed cell fork for an expression.
extern "C" [[gnu::returns_twice]] pid_t __vfork() noexcept;

/// Fork a process that is not our child, so that a cell's wait() never sees it.
/// The one in between borrows our memory, which is therefore copied only once.
[[gnu::noinline]] pid_t forkOrphan(std::span<const int> FilesToDetach) {
  volatile pid_t Orphan = 0;
  volatile int Error = 0;
  pid_t Between = __vfork();
  if (Between == 0) {
    // A cell's kill(0, ...) must not reach its checkpoint.
    setsid();
    // This is done here, and not in the fork, so that it is over before the next cell can start.
    for (int Descriptor : FilesToDetach)
      livecxx_detach_file(Descriptor);
    pid_t Forked = fork();
    if (Forked == 0)
      return 0;
    Orphan = Forked;
    Error = errno;
    _exit(0);
  }
  if (Between < 0)
    return -1;
  waitpid(Between, nullptr, 0);
  // It was killed inside fork(), and may have left our locks taken.
  if (!Orphan)
    raise(SIGKILL);
  errno = Error;
  return Orphan;
}

/// Tell the kernel, so that a lock or a port is free when close() returns.
void noteClosed(int Descriptor) {
  if (Descriptor < 0 || std::size_t(Descriptor) >= Shared.size() || !Shared[Descriptor] ||
      !isOwnProcess())
    return;
  Shared[Descriptor] = false;
  ask(Question::Closed, Descriptor);
}

} // namespace

bool livecxx::isOwnProcess() { return OwnProcess == getpid(); }

int livecxx::channel() { return Channel; }

/// Make this process an executor's own. Descriptors 0 to 2 must be in place.
LIVECXX_EXPORT void livecxx_claim_process(int ToKernel) {
  OwnProcess = getpid();
  Channel = ToKernel;
  pthread_atfork(nullptr, nullptr, leaveChannel);
  reportFaults();
  captureOutput();
  captureInput();
  watchFilebufs();
  startHeap();
}

/// Copy the executor. The copy has `ItsChannel` in place of the channel, and
/// sleeps until a message is there; most never wake, and so copy no pages.
/// Gives what fork() gives, or minus the error.
LIVECXX_EXPORT pid_t livecxx_copy_process(int ItsChannel, const int *FilesToDetach,
                                          std::size_t Count) {
  // The copy could not replace the channel, and would then take our messages.
  if (getdtablesize() <= Channel)
    return -EMFILE;
  sigset_t All, Before;
  sigfillset(&All);
  pthread_sigmask(SIG_SETMASK, &All, &Before);
  IsCopying = true;
  pid_t Copy = forkOrphan({FilesToDetach, Count});
  int Error = errno;
  IsCopying = false;
  if (Copy == 0) {
    OwnProcess = getpid();
    dup3(ItsChannel, Channel, O_CLOEXEC);
    close(ItsChannel);
    if (char Byte; recv(Channel, &Byte, 1, MSG_PEEK) != 1)
      _exit(0);
    if (OnWaking)
      OnWaking();
  }
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
  return Copy < 0 ? -Error : Copy;
}

/// Have the copies that are made from now on call `Function`, unless it is null, when they wake.
LIVECXX_EXPORT void livecxx_on_waking(void (*Function)()) { OnWaking = Function; }

LIVECXX_EXPORT void livecxx_note_shared(int Descriptor) {
  if (std::size_t(Descriptor) < Shared.size())
    Shared[Descriptor] = true;
}

LIVECXX_EXPORT std::size_t livecxx_read(const char *From, char *To, std::size_t Size) {
  // This needs no right to trace, and a bad address is only an error.
  iovec Local{To, Size}, Remote{const_cast<char *>(From), Size};
  ssize_t Read = process_vm_readv(getpid(), &Local, 1, &Remote, 1, 0);
  if (Read >= 0 || errno == EFAULT)
    return std::max<ssize_t>(Read, 0);
  // Some sandboxes refuse that call. A pipe also checks what it is given.
  int Pipe[2];
  if (pipe2(Pipe, O_CLOEXEC))
    return 0;
  constexpr std::size_t Page = 4096;
  std::size_t Done = 0;
  while (Done < Size) {
    std::size_t Room = Page - std::uintptr_t(From + Done) % Page;
    Read = write(Pipe[1], From + Done, std::min(Room, Size - Done));
    if (Read <= 0 || read(Pipe[0], To + Done, Read) != Read)
      break;
    Done += Read;
  }
  close(Pipe[0]);
  close(Pipe[1]);
  return Done;
}

/// End as a program does when main() returns.
LIVECXX_EXPORT void livecxx_exit() {
  beginShutdown();
  std::exit(EXIT_SUCCESS);
}

LIVECXX_EXPORT int __livecxx_cell_close(int Descriptor) {
  if (Descriptor >= Channel && Descriptor < Channel + OwnDescriptors && isOwnProcess()) {
    errno = EBADF;
    return -1;
  }
  int Result = close(Descriptor);
  noteClosed(Descriptor);
  return Result;
}

LIVECXX_EXPORT int __livecxx_cell_fclose(FILE *Stream) {
  if (isCapturedInput(Stream))
    return 0;
  int Descriptor = fileno(Stream);
  int Result = fclose(Stream);
  noteClosed(Descriptor);
  return Result;
}
