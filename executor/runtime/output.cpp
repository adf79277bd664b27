// The standard output streams of an executor that has its own process.

#include "program.h"
#include "runtime.h"

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <ext/stdio_sync_filebuf.h>
#include <fcntl.h>
#include <iostream>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

using namespace livecxx;

namespace {

/// A cell that turns between the streams all the time soon stops waiting.
constexpr int WaitsPerCell = 2000;

/// Copies of descriptors 1 and 2, by those numbers, out of a cell's way.
int Pipes[3];
std::atomic<int> LastWritten = STDOUT_FILENO;
std::atomic<int> WaitsLeft;

/// Two pipes do not say which was written first. So a cell that turns from one
/// to the other lets the kernel empty the one that it leaves.
void turnTo(int Descriptor) {
  int Other = STDOUT_FILENO + STDERR_FILENO - Descriptor;
  // printf() is not watched, so stdout may have been written at any time.
  if (Descriptor == STDOUT_FILENO && LastWritten.load(std::memory_order_relaxed) == Descriptor)
    return;
  LastWritten = Descriptor;
  if (Other == STDOUT_FILENO)
    fflush(stdout);
  int Unread;
  while (WaitsLeft > 0 && !ioctl(Pipes[Other], FIONREAD, &Unread) && Unread) {
    --WaitsLeft;
    usleep(20);
  }
}

FILE *inOrder(FILE *Stream) {
  if (Stream == stderr)
    turnTo(STDERR_FILENO);
  return Stream;
}

class OrderedBuffer : public __gnu_cxx::stdio_sync_filebuf<char> {
public:
  OrderedBuffer(FILE *Stream, int Descriptor)
      : stdio_sync_filebuf(Stream), Descriptor(Descriptor) {}

private:
  int_type overflow(int_type Character) override {
    turnTo(Descriptor);
    return stdio_sync_filebuf::overflow(Character);
  }

  std::streamsize xsputn(const char *Text, std::streamsize Size) override {
    turnTo(Descriptor);
    return stdio_sync_filebuf::xsputn(Text, Size);
  }

  int Descriptor;
};

/// A C stream is either wide or narrow for good, so one use of wcout would
/// silence cout. This writes UTF-8 to the narrow stream instead.
class WideBuffer : public std::wstreambuf {
public:
  explicit WideBuffer(std::streambuf &Narrow) : Narrow(Narrow) {}

private:
  int_type overflow(int_type Character) override {
    if (Character == traits_type::eof())
      return 0;
    int Trailing = (Character > 0x7f) + (Character > 0x7ff) + (Character > 0xffff);
    constexpr unsigned Leads[] = {0, 0xc0, 0xe0, 0xf0};
    Narrow.sputc(char(Leads[Trailing] | Character >> 6 * Trailing));
    while (Trailing--)
      Narrow.sputc(char(0x80 | (Character >> 6 * Trailing & 0x3f)));
    return Character;
  }

  int sync() override { return Narrow.pubsync(); }

  std::streambuf &Narrow;
};

void bufferAsOnATerminal(FILE *Stream) {
  // Given no buffer, glibc would keep the one byte that PYTHONUNBUFFERED left it.
  static char Line[BUFSIZ];
  if (Stream == stdout)
    setvbuf(Stream, Line, _IOLBF, sizeof Line);
  else
    setvbuf(Stream, nullptr, _IONBF, 0);
}

/// Undo a close, and forget errors. What a cell redirected stays so.
void repair(FILE *Stream, int Descriptor) {
  // A thread that is writing, and may be blocked in that, has a stream that works.
  if (ftrylockfile(Stream))
    return;
  bool IsClosed = fileno(Stream) < 0;
  if (IsClosed || fwide(Stream, 0) > 0) {
    int Target = fcntl(IsClosed ? Pipes[Descriptor] : Descriptor, F_DUPFD_CLOEXEC, 3);
    if (freopen("/dev/null", "w", Stream))
      dup2(Target, fileno(Stream));
    close(Target);
    bufferAsOnATerminal(Stream);
  }
  // A narrow stream would ignore wprintf() in every later cell. glibc sets only this flag for it.
  Stream->_mode = std::max(Stream->_mode, 0);
  if (fcntl(Descriptor, F_GETFD) < 0)
    dup2(Pipes[Descriptor], Descriptor);
  clearerr(Stream);
  funlockfile(Stream);
}

template <typename Stream> void clearState(Stream &Out) {
  if (Out.rdbuf())
    Out.clear();
}

} // namespace

void livecxx::captureOutput() {
  for (int Descriptor : {STDOUT_FILENO, STDERR_FILENO})
    Pipes[Descriptor] = fcntl(Descriptor, F_DUPFD_CLOEXEC, channel());
  restoreBuffering();
  // These are never freed, since destructors may print.
  auto *Out = new OrderedBuffer(stdout, STDOUT_FILENO);
  auto *Err = new OrderedBuffer(stderr, STDERR_FILENO);
  std::cout.rdbuf(Out);
  std::cerr.rdbuf(Err);
  std::clog.rdbuf(Err);
  std::wcout.rdbuf(new WideBuffer(*Out));
  std::wcerr.rdbuf(new WideBuffer(*Err));
  std::wclog.rdbuf(std::wcerr.rdbuf());
}

void livecxx::repairOutput() {
  WaitsLeft = WaitsPerCell;
  repair(stdout, STDOUT_FILENO);
  repair(stderr, STDERR_FILENO);
  for (std::ostream *Out : {&std::cout, &std::cerr, &std::clog})
    clearState(*Out);
  for (std::wostream *Out : {&std::wcout, &std::wcerr, &std::wclog})
    clearState(*Out);
}

void livecxx::restoreBuffering() {
  bufferAsOnATerminal(stdout);
  bufferAsOnATerminal(stderr);
}

void livecxx::flushOutput() {
  fflush(stdout);
  fflush(stderr);
}

/// std::ios::sync_with_stdio(false) would make cin read descriptor 0 directly,
/// where the notebook's input is not. The standard lets the streams stay in step.
LIVECXX_EXPORT bool __livecxx_cell__ZNSt8ios_base15sync_with_stdioEb(bool Sync) {
  static bool Asked = true;
  return std::exchange(Asked, Sync);
}

// What goes round stdout's buffer must not overtake what waits in it.

LIVECXX_EXPORT int __livecxx_cell_vfprintf(FILE *Stream, const char *Format, va_list Arguments) {
  return vfprintf(inOrder(Stream), Format, Arguments);
}

LIVECXX_EXPORT int __livecxx_cell_fprintf(FILE *Stream, const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  int Written = vfprintf(inOrder(Stream), Format, Arguments);
  va_end(Arguments);
  return Written;
}

LIVECXX_EXPORT int __livecxx_cell_fputs(const char *Text, FILE *Stream) {
  return fputs(Text, inOrder(Stream));
}

LIVECXX_EXPORT int __livecxx_cell_fputc(int Character, FILE *Stream) {
  return fputc(Character, inOrder(Stream));
}

LIVECXX_EXPORT std::size_t __livecxx_cell_fwrite(const void *Items, std::size_t Size,
                                                 std::size_t Count, FILE *Stream) {
  return fwrite(Items, Size, Count, inOrder(Stream));
}

LIVECXX_EXPORT ssize_t __livecxx_cell_write(int Descriptor, const void *Bytes, std::size_t Size) {
  if (Descriptor == STDOUT_FILENO || Descriptor == STDERR_FILENO) {
    fflush(stdout);
    turnTo(Descriptor);
  }
  return write(Descriptor, Bytes, Size);
}
