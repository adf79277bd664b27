// Writing out what C++ file streams hold when a cell ends.
//
// libstdc++ keeps no list of its open filebufs, so its calls to __basic_file, the layer between a
// filebuf and its descriptor, are redirected here.
//
// A thread may be using a stream while a cell ends, and a filebuf has no lock. So the buffer is
// only read, and its bytes are *written ahead*. When the filebuf itself comes to write them, they
// are skipped.

#include "program.h"
#include "runtime.h"

#include <fstream>
#include <mutex>
#include <pthread.h>
#include <sys/stat.h>
#include <unordered_map>
#include <utility>
#include <vector>

using namespace livecxx;

namespace {

using BasicFile = std::__basic_file<char>;

/// Any basic_filebuf, whatever its characters: they all have one layout.
struct Filebuf : std::filebuf {
  static Filebuf &of(BasicFile &File) {
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Winvalid-offsetof"
    return *reinterpret_cast<Filebuf *>(reinterpret_cast<char *>(&File) -
                                        offsetof(Filebuf, _M_file));
#pragma clang diagnostic pop
  }

  FILE *file() { return _M_file.file(); }
  const char *buffer() const { return _M_buf; }
  bool converts() const { return !_M_codecvt || !_M_codecvt->always_noconv(); }

  /// The bytes that wait to be written. A thread may be adding to them.
  std::string_view pending() const {
    const char *End = pptr();
    return End && pbase() == _M_buf ? std::string_view(_M_buf, End) : std::string_view();
  }

  void setPending(std::size_t Size) { _M_out_cur = pbase() + Size; }
};

class OpenFilebufs {
public:
  /// Never destroyed: streams are closed while the process exits.
  static OpenFilebufs &get() {
    static OpenFilebufs &Instance = *new OpenFilebufs;
    return Instance;
  }

  void add(Filebuf &Buffer) noexcept try {
    std::lock_guard Guard(Lock);
    if (Buffer.file())
      Files[&Buffer] = Buffer.file();
  } catch (const std::bad_alloc &) {
    // It is then flushed only when the program flushes it.
  }

  void remove(Filebuf &Buffer) {
    std::lock_guard Guard(Lock);
    Files.erase(&Buffer);
  }

  void close(Filebuf &Buffer) {
    std::lock_guard Guard(Lock);
    Files.erase(&Buffer);
    Ahead.erase(Buffer.buffer());
  }

  std::size_t writtenAhead(Filebuf &Buffer) {
    std::lock_guard Guard(Lock);
    auto Found = Ahead.find(Buffer.buffer());
    return Found == Ahead.end() ? 0 : Found->second;
  }

  /// The filebuf is about to write its buffer: give how much of that is written already. It is
  /// emptied here, under the lock, so that flush() cannot write the same bytes meanwhile.
  std::size_t takeBuffer(Filebuf &Buffer) {
    std::lock_guard Guard(Lock);
    Buffer.setPending(0);
    auto Found = Ahead.find(Buffer.buffer());
    return Found == Ahead.end() ? 0 : std::exchange(Found->second, 0);
  }

  /// Undo takeBuffer() after a failed write, so that the filebuf's next attempt fails too.
  void returnBuffer(Filebuf &Buffer, std::size_t Size, std::size_t Written) {
    std::lock_guard Guard(Lock);
    Buffer.setPending(Size);
    if (auto Found = Ahead.find(Buffer.buffer()); Found != Ahead.end())
      Found->second = Written;
  }

  /// Write ahead, and give the filebufs that must convert their characters first.
  std::vector<Filebuf *> flush() {
    std::vector<Filebuf *> Converting;
    forEach([&](Filebuf &Buffer) {
      std::string_view Pending = Buffer.pending();
      if (Pending.empty())
        return;
      if (Buffer.converts()) {
        Converting.push_back(&Buffer);
        return;
      }
      std::size_t &Written = Ahead[Buffer.buffer()];
      Written += writeWithoutWaiting(fileno(Buffer.file()), Pending.substr(Written));
    });
    return Converting;
  }

  std::vector<Filebuf *> between(const void *Low, const void *High) {
    std::vector<Filebuf *> Found;
    forEach([&](Filebuf &Buffer) {
      if (Low <= &Buffer && &Buffer < High)
        Found.push_back(&Buffer);
    });
    return Found;
  }

  void dropPending(int Descriptor) {
    forEach([&](Filebuf &Buffer) {
      if (fileno(Buffer.file()) == Descriptor) {
        Buffer.setPending(0);
        Ahead.erase(Buffer.buffer());
      }
    });
  }

private:
  OpenFilebufs() {
    auto Unlock = [] { get().Lock.unlock(); };
    pthread_atfork([] { get().Lock.lock(); }, Unlock, Unlock);
  }

  /// A filebuf can go without our hearing of it: with the stack of a lost thread, or by a move
  /// inside a library.
  static bool isStillThere(Filebuf *Buffer, FILE *File) {
    alignas(Filebuf) char Copy[sizeof(Filebuf)];
    return livecxx_read(reinterpret_cast<char *>(Buffer), Copy, sizeof Copy) == sizeof Copy &&
           reinterpret_cast<Filebuf *>(Copy)->file() == File;
  }

  template <typename F> void forEach(F Visit) {
    std::lock_guard Guard(Lock);
    std::erase_if(Files, [](auto &Entry) { return !isStillThere(Entry.first, Entry.second); });
    for (auto [Buffer, File] : Files)
      Visit(*Buffer);
  }

  std::mutex Lock;
  std::unordered_map<Filebuf *, FILE *> Files;
  /// By the address of the buffer, which stays the same when a filebuf is moved.
  std::unordered_map<const char *, std::size_t> Ahead;
};

bool hasOneThread() {
  struct stat Tasks;
  return !stat("/proc/self/task", &Tasks) && Tasks.st_nlink == 3;
}

// What libstdc++ calls in place of the members of __basic_file.

BasicFile *opened(BasicFile *File) {
  if (File)
    OpenFilebufs::get().add(Filebuf::of(*File));
  return File;
}

BasicFile *openPath(BasicFile &File, const char *Path, std::ios::openmode Mode, int Access) {
  return opened(File.open(Path, Mode, Access));
}

template <typename Handle> BasicFile *adopt(BasicFile &File, Handle Open, std::ios::openmode Mode) {
  return opened(File.sys_open(Open, Mode));
}

BasicFile *closeFile(BasicFile &File) {
  OpenFilebufs::get().close(Filebuf::of(File));
  return File.close();
}

std::streamsize writeTwo(BasicFile &File, const char *First, std::streamsize FirstSize,
                         const char *Second, std::streamsize SecondSize) {
  Filebuf &Buffer = Filebuf::of(File);
  bool IsBuffer = FirstSize && First == Buffer.buffer();
  std::streamsize Written = IsBuffer ? OpenFilebufs::get().takeBuffer(Buffer) : 0;
  Written += SecondSize ? File.xsputn_2(First + Written, FirstSize - Written, Second, SecondSize)
                        : File.xsputn(First + Written, FirstSize - Written);
  if (IsBuffer && Written != FirstSize + SecondSize)
    OpenFilebufs::get().returnBuffer(Buffer, FirstSize, std::min(Written, FirstSize));
  return Written;
}

std::streamsize writeOne(BasicFile &File, const char *Bytes, std::streamsize Size) {
  return writeTwo(File, Bytes, Size, nullptr, 0);
}

/// tellp() adds all of the buffer to this. Any other seek has emptied the buffer first.
std::streamoff seekFile(BasicFile &File, std::streamoff Offset, std::ios::seekdir From) {
  std::streamoff Position = File.seekoff(Offset, From);
  return Position < 0 ? Position : Position - OpenFilebufs::get().writtenAhead(Filebuf::of(File));
}

using Transfer = Filebuf *(Filebuf &, Filebuf &);

/// Follow an open file through a move or a swap.
Filebuf *transfer(Transfer &Original, Filebuf &To, Filebuf &From) {
  if (!isOwnProcess())
    return Original(To, From);
  OpenFilebufs &Open = OpenFilebufs::get();
  Open.remove(To);
  Open.remove(From);
  Filebuf *Result = Original(To, From);
  Open.add(To);
  Open.add(From);
  return Result;
}

} // namespace

// The move constructors, move assignments and swaps of filebuf and wfilebuf.
#define FOR_EACH_TRANSFER(DO)                                                                      \
  DO(_ZNSt13basic_filebufIcSt11char_traitsIcEEC1EOS2_)                                             \
  DO(_ZNSt13basic_filebufIcSt11char_traitsIcEEC2EOS2_)                                             \
  DO(_ZNSt13basic_filebufIcSt11char_traitsIcEEaSEOS2_)                                             \
  DO(_ZNSt13basic_filebufIcSt11char_traitsIcEE4swapERS2_)                                          \
  DO(_ZNSt13basic_filebufIwSt11char_traitsIwEEC1EOS2_)                                             \
  DO(_ZNSt13basic_filebufIwSt11char_traitsIwEEC2EOS2_)                                             \
  DO(_ZNSt13basic_filebufIwSt11char_traitsIwEEaSEOS2_)                                             \
  DO(_ZNSt13basic_filebufIwSt11char_traitsIwEE4swapERS2_)

#define DEFINE_TRANSFER(Symbol)                                                                    \
  extern "C" [[gnu::visibility("default")]] Transfer Symbol;                                       \
  LIVECXX_EXPORT Filebuf *__livecxx_cell_##Symbol(Filebuf &To, Filebuf &From) {                    \
    return transfer(Symbol, To, From);                                                             \
  }
FOR_EACH_TRANSFER(DEFINE_TRANSFER)

void livecxx::watchFilebufs() {
  OpenFilebufs::get();
#define REDIRECT_TRANSFER(Symbol) {#Symbol, __livecxx_cell_##Symbol},
  const Redirection Redirections[] = {
      {"_ZNSt12__basic_fileIcE4openEPKcSt13_Ios_Openmodei", openPath},
      {"_ZNSt12__basic_fileIcE8sys_openEP8_IO_FILESt13_Ios_Openmode", adopt<FILE *>},
      {"_ZNSt12__basic_fileIcE8sys_openEiSt13_Ios_Openmode", adopt<int>},
      {"_ZNSt12__basic_fileIcE5closeEv", closeFile},
      {"_ZNSt12__basic_fileIcE6xsputnEPKcl", writeOne},
      {"_ZNSt12__basic_fileIcE8xsputn_2EPKclS2_l", writeTwo},
      {"_ZNSt12__basic_fileIcE7seekoffElSt12_Ios_Seekdir", seekFile},
      FOR_EACH_TRANSFER(REDIRECT_TRANSFER)};
  redirectImports(reinterpret_cast<void *>(std::ios_base::xalloc), Redirections);
}

void livecxx::flushFilebufs() {
  std::vector<Filebuf *> Converting = OpenFilebufs::get().flush();
  if (Converting.empty() || !hasOneThread())
    return;
  for (Filebuf *Buffer : Converting) {
    try {
      if (takesWithoutWaiting(fileno(Buffer->file()), Buffer->pending().size()))
        Buffer->pubsync();
    } catch (const std::exception &) {
      // The text cannot be converted, as the program finds when it flushes the stream.
    }
  }
}

void livecxx::closeFilebufsBetween(const void *Low, const void *High) {
  for (Filebuf *Buffer : OpenFilebufs::get().between(Low, High)) {
    try {
      Buffer->close();
    } catch (const std::exception &) {
      // The text cannot be converted, and the file is closed all the same.
    }
  }
}

void livecxx::dropFilebufOutput(int Descriptor) { OpenFilebufs::get().dropPending(Descriptor); }
