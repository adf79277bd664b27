// The open files of cells, at the end of a cell and in a checkpoint. files.py has the other half:
// what a checkpoint does with them when it takes over.

#include "runtime.h"

#include <climits>
#include <fcntl.h>
#include <new>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace livecxx;

// glibc's list of open FILEs.
extern "C" {
void _IO_list_lock();
void _IO_list_unlock();
FILE *_IO_iter_begin();
}

namespace {

/// Unlike fflush(NULL), this passes over a FILE that another thread holds, maybe for ever.
template <typename F> void forEachFile(F Visit) {
  _IO_list_lock();
  for (FILE *Stream = _IO_iter_begin(); Stream; Stream = Stream->_chain) {
    if (Stream->_fileno >= 0 && !ftrylockfile(Stream)) {
      Visit(*Stream);
      funlockfile(Stream);
    }
  }
  _IO_list_unlock();
}

void flush(FILE &Stream) {
  std::size_t Size = __fpending(&Stream);
  if (!Size || !takesWithoutWaiting(Stream._fileno, Size))
    return;
  char *Start = Stream._IO_write_base, *End = Stream._IO_write_ptr;
  // glibc drops what it could not write, and then the program's own fclose() would succeed.
  if (fflush_unlocked(&Stream) && Stream._IO_write_base == Start)
    Stream._IO_write_ptr = End;
}

bool isRegular(int Descriptor) {
  struct stat Status;
  return !fstat(Descriptor, &Status) && S_ISREG(Status.st_mode);
}

} // namespace

bool livecxx::takesWithoutWaiting(int Descriptor, std::size_t Size) {
  pollfd Poll{Descriptor, POLLOUT, 0};
  return isRegular(Descriptor) ||
         (Size <= PIPE_BUF && poll(&Poll, 1, 0) == 1 && Poll.revents == POLLOUT);
}

std::size_t livecxx::writeWithoutWaiting(int Descriptor, std::string_view Bytes) {
  std::size_t Done = 0, Most = isRegular(Descriptor) ? Bytes.size() : PIPE_BUF;
  while (Done < Bytes.size()) {
    std::string_view Part = Bytes.substr(Done, Most);
    if (!takesWithoutWaiting(Descriptor, Part.size()))
      break;
    ssize_t Written = write(Descriptor, Part.data(), Part.size());
    if (Written <= 0)
      break;
    Done += Written;
  }
  return Done;
}

void livecxx::flushFiles() try {
  forEachFile(flush);
  flushFilebufs();
} catch (const std::bad_alloc &) {
  // What is left is written when the program flushes it.
}

LIVECXX_EXPORT void livecxx_detach_file(int Descriptor) {
  char Path[32];
  snprintf(Path, sizeof Path, "/proc/self/fd/%d", Descriptor);
  if (int Name = open(Path, O_PATH); Name >= 0) {
    dup3(Name, Descriptor, fcntl(Descriptor, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
    close(Name);
  }
}

/// Tell the streams on a descriptor that it now stands after text that a lost cell wrote. What a
/// thread had put in their buffers as the checkpoint was taken is part of that text.
LIVECXX_EXPORT void livecxx_skip_lost_output(int Descriptor) {
  forEachFile([&](FILE &Stream) {
    if (Stream._fileno != Descriptor)
      return;
    if (__fpending(&Stream))
      __fpurge(&Stream);
    Stream._offset = -1; // Unknown, so that ftell() asks the system.
  });
  dropFilebufOutput(Descriptor);
}
