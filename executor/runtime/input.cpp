// The standard input of an executor that has its own process.
//
// Nothing tells a writer that a reader waits on a pipe. So descriptor 0 is always at its end,
// and `stdin` is a stream that asks the kernel for a line whenever it runs dry.

#include "runtime.h"
#include "stop.h"

#include <cstdio>
#include <ext/stdio_sync_filebuf.h>
#include <fcntl.h>
#include <iostream>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace livecxx;

namespace {

FILE *Captured;
struct stat EmptyPipe;
std::string &Unread = *new std::string;

/// Whether a cell has put something else behind descriptor 0.
bool isRedirected() {
  struct stat Now;
  return !fstat(STDIN_FILENO, &Now) &&
         (Now.st_ino != EmptyPipe.st_ino || Now.st_dev != EmptyPipe.st_dev);
}

ssize_t readInput(void *, char *Buffer, std::size_t Size) {
  if (isRedirected())
    return read(STDIN_FILENO, Buffer, Size);
  if (Unread.empty()) {
    flushOutput();
    if (!isStopDue())
      Unread = ask(Question::Input);
    if (Unread.empty() && isStopDue())
      Reading::noteStop();
  }
  Size = Unread.copy(Buffer, Size);
  Unread.erase(0, Size);
  return Size;
}

int seekInput(void *, off64_t *Offset, int Whence) {
  *Offset = lseek(STDIN_FILENO, *Offset, Whence);
  return *Offset < 0 ? -1 : 0;
}

void dropInput() {
  __fpurge(Captured);
  Unread.clear();
}

int nextByte() {
  return Reading::call([] { return getc(Captured); });
}

/// As libstdc++'s own buffer for `cin`, but a wait in it can be stopped.
class NarrowBuffer : public __gnu_cxx::stdio_sync_filebuf<char> {
  int_type underflow() override {
    return Reading::call([&] { return stdio_sync_filebuf::underflow(); });
  }
  int_type uflow() override {
    return Reading::call([&] { return stdio_sync_filebuf::uflow(); });
  }
  std::streamsize xsgetn(char *Text, std::streamsize Size) override {
    return Reading::call([&] { return stdio_sync_filebuf::xsgetn(Text, Size); });
  }

public:
  using stdio_sync_filebuf::stdio_sync_filebuf;
};

/// Decodes the UTF-8 of the narrow stream, which cannot be made wide.
class WideBuffer : public std::wstreambuf {
  int_type underflow() override {
    int Lead = nextByte();
    if (Lead == EOF)
      return traits_type::eof();
    int Trailing = (Lead >= 0xc0) + (Lead >= 0xe0) + (Lead >= 0xf0);
    Character = Trailing ? Lead & 0x3f >> Trailing : Lead;
    while (Trailing--)
      Character = Character << 6 | (nextByte() & 0x3f);
    setg(&Character, &Character, &Character + 1);
    return Character;
  }

  wchar_t Character;

public:
  void drop() { setg(nullptr, nullptr, nullptr); }
} *Wide;

} // namespace

void livecxx::captureInput() {
  if (int Pipe[2]; !pipe(Pipe)) {
    dup2(Pipe[0], STDIN_FILENO);
    close(Pipe[0]);
    close(Pipe[1]);
  }
  fstat(STDIN_FILENO, &EmptyPipe);
  Captured = fopencookie(nullptr, "r", {readInput, nullptr, seekInput, nullptr});
  Captured->_fileno = STDIN_FILENO;
  stdin = Captured;
  std::cin.rdbuf(new NarrowBuffer(Captured));
  std::wcin.rdbuf(Wide = new WideBuffer);
}

void livecxx::repairInput() {
  if (ftrylockfile(Captured))
    return;
  // What was typed for one cell is not the next cell's; the rest of a file is.
  if (!isRedirected()) {
    dropInput();
    Wide->drop();
  }
  clearerr(Captured);
  funlockfile(Captured);
  if (std::cin.rdbuf())
    std::cin.clear();
  if (std::wcin.rdbuf())
    std::wcin.clear();
}

bool livecxx::isCapturedInput(const FILE *Stream) { return Captured && Stream == Captured; }

LIVECXX_EXPORT ssize_t __livecxx_cell_read(int Descriptor, void *Buffer, std::size_t Size) {
  if (Descriptor == STDIN_FILENO && isOwnProcess())
    return Reading::call([&] { return readInput(nullptr, static_cast<char *>(Buffer), Size); });
  return read(Descriptor, Buffer, Size);
}

/// glibc cannot reopen a stream that has no file, so the file goes behind it.
LIVECXX_EXPORT FILE *__livecxx_cell_freopen(const char *Path, const char *Mode, FILE *Stream) {
  if (!isCapturedInput(Stream))
    return freopen(Path, Mode, Stream);
  if (Path) {
    int File = open(Path, O_RDONLY);
    if (File < 0)
      return nullptr;
    if (File != STDIN_FILENO) {
      dup2(File, STDIN_FILENO);
      close(File);
    }
  }
  dropInput();
  clearerr(Stream);
  return Stream;
}
