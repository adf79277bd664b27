// The standard streams as they were before `main`, which a program may leave in any state.

#include "program.h"
#include "runtime.h"

#include <clocale>
#include <fcntl.h>
#include <iostream>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace livecxx;

namespace {

template <class Char> class SavedFormat {
public:
  SavedFormat(std::basic_ios<Char> &Stream) : Stream(Stream), Copy(Stream.rdbuf()) {
    Copy.copyfmt(Stream);
  }

  /// The present buffer may have been a local variable, so this must not flush it.
  ~SavedFormat() {
    Stream.exceptions(std::ios::goodbit);
    Stream.rdbuf(Copy.rdbuf());
    Stream.copyfmt(Copy);
  }

private:
  std::basic_ios<Char> &Stream;
  std::basic_ios<Char> Copy;
};

class SavedFile {
public:
  SavedFile(FILE *&Stream, int Descriptor)
      : Stream(Stream), Original(Stream), Descriptor(Descriptor),
        Copy(isOwnProcess() ? fcntl(Descriptor, F_DUPFD_CLOEXEC, channel()) : -1) {}

  ~SavedFile() {
    Stream = Original;
    if (Copy < 0)
      return;
    if (Descriptor != STDIN_FILENO)
      fflush(Stream);
    else if (wasReplaced())
      __fpurge(Stream);
    dup2(Copy, Descriptor);
    close(Copy);
    clearerr(Stream);
  }

private:
  bool wasReplaced() const {
    struct stat Before, Now;
    return fstat(Copy, &Before) || fstat(Descriptor, &Now) || Before.st_ino != Now.st_ino ||
           Before.st_dev != Now.st_dev;
  }

  FILE *&Stream, *Original;
  int Descriptor, Copy;
};

} // namespace

struct SavedStreams::State {
  SavedFile Files[3] = {{stdin, STDIN_FILENO}, {stdout, STDOUT_FILENO}, {stderr, STDERR_FILENO}};
  SavedFormat<char> Narrow[4] = {std::cin, std::cout, std::cerr, std::clog};
  SavedFormat<wchar_t> Wide[4] = {std::wcin, std::wcout, std::wcerr, std::wclog};
  std::locale Locale;
  std::string CLocale = std::setlocale(LC_ALL, nullptr);
};

SavedStreams::SavedStreams() {
  OwnCode Scope;
  Saved = new State;
}

SavedStreams::~SavedStreams() {
  OwnCode Scope;
  if (std::locale() != Saved->Locale)
    std::locale::global(Saved->Locale);
  if (Saved->CLocale != std::setlocale(LC_ALL, nullptr))
    std::setlocale(LC_ALL, Saved->CLocale.c_str());
  delete Saved;
  if (isOwnProcess()) {
    repairOutput();
    restoreBuffering();
    flushFiles();
  }
}
