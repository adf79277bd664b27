// Address space that is set aside for when cells have used up the rest, as under `ulimit -v`.
//
// The executor's Python and LLVM share the process, and must still be able to report that, or to
// link the cell that frees the memory. The reserve is never touched, so it takes no real memory.

#include "runtime.h"

#include <atomic>
#include <cerrno>
#include <sys/mman.h>

namespace {

constexpr std::size_t ReserveSize = 32 << 20;
/// With less than this left, memory counts as exhausted.
constexpr std::size_t LeastRoom = 8 << 20;

std::atomic<void *> Reserve;

void *map(std::size_t Size) {
  int Error = errno;
  void *Start = mmap(nullptr, Size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = Error;
  return Start == MAP_FAILED ? nullptr : Start;
}

bool canMap(std::size_t Size) {
  void *Start = map(Size);
  return Start && !munmap(Start, Size);
}

} // namespace

bool livecxx::isMemoryExhausted() { return !canMap(LeastRoom); }

bool livecxx::takeReserve() {
  if (!Reserve && canMap(ReserveSize + LeastRoom))
    Reserve = map(ReserveSize);
  return Reserve;
}

bool livecxx::makeRoom() {
  if (!isMemoryExhausted())
    return true;
  if (void *Start = Reserve.exchange(nullptr))
    munmap(Start, ReserveSize);
  return !isMemoryExhausted();
}
