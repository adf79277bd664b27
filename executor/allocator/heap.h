// The allocator of cells, as the runtime sees it.
//
// liblivecxx_heap.so is preloaded, so its malloc() is that of the whole process, and a block may be
// freed by any library. It serves threads that are running a cell, and passes on all other requests
// to the C library. A block lies in one of three places:
//
//   guarded.cpp  on pages of its own, before a page that faults. That is slow, and has a budget.
//   pooled.cpp   among others of its size, between painted margins.
//   large.cpp    in a mapping of its own.
//
// No record of the allocator's lies beside a block, so no stray write can mislead it.

#ifndef LIVECXX_HEAP_H
#define LIVECXX_HEAP_H

#include <cstddef>
#include <cstdint>

/// Weak, since the runtime also serves processes that do not have this library.
#define LIVECXX_HEAP_API [[gnu::visibility("default"), gnu::weak]]

namespace livecxx::heap {

using Address = std::uintptr_t;

/// What margins and freed blocks are filled with. As a pointer, it is not canonical.
constexpr unsigned char Paint = 0xFD;

/// The values are those of `BlockState` in messages.py.
enum class State : unsigned char { Unused, Live, Freed, Variable, Stack, DeadLocal };

/// Addresses of calls, innermost first, up to the first that is zero.
struct Trace {
  Address Calls[20];
};

struct Block {
  State Is = State::Unused;
  Address Start = 0;
  std::size_t Size = 0;
  Trace Allocated{}, Freed{};
};

enum class Misuse { BadFree, StrayWrite };

struct Range {
  Address Begin, End;

  bool holds(Address At) const { return At >= Begin && At < End; }
};

struct Hooks {
  /// Adds the callers of the first call.
  void (*trace)(Trace &);
  /// Does not return.
  void (*fail)(Misuse, Address);
  /// Code whose blocks are neither guarded nor traced. The runtime's would use up the budget, and
  /// the unwinder allocates while it holds its lock.
  Range Runtime, Unwinder;
};

/// The block on a page of the guarded region. Generated code reads this to check an index: the
/// margin that alignment leaves after a block does not fault. All zeros stand for no limit.
struct Extent {
  Address Start;
  std::size_t BiasedSize; ///< Its size minus `Unlimited`.
};
constexpr std::size_t Unlimited = std::size_t(1) << 62;
/// Also in frontend/CodeGen/PointerChecks.cpp.
constexpr std::size_t GuardedPages = 1 << 16;

/// The values are those of `MappingKind` in heap.py.
enum class MappingKind { Records, Guarded, Pool, Large };

/// Begins to serve cells. `Extents` has an entry for each page from the address that this gives.
LIVECXX_HEAP_API Address start(const Hooks &With, Extent *Extents);

/// Renews the budgets. Without `Checked`, new blocks are the C library's, unless huge.
LIVECXX_HEAP_API void beginCell(bool Checked);

/// Says whether this thread runs the executor's own code, and gives what was said before.
LIVECXX_HEAP_API bool setOwnCode(bool IsOwn);

/// The block that holds `At`, or else the one that it has strayed from. It takes no lock.
LIVECXX_HEAP_API Block blockNear(Address At);

/// The live block that holds `At` or ends there; an empty range if there is none. Gives false for
/// an address that is not this allocator's. It takes no lock.
LIVECXX_HEAP_API bool findLive(Address At, Range &Found);

/// Gives a painted byte that has been overwritten, or 0, and lets go of memory that lies idle.
/// `IsShared` says that a checkpoint shares the pages which this cell has not written. Without
/// that there is no telling which they are, and the pool is not looked at.
LIVECXX_HEAP_API Address endCell(bool IsShared);

/// Paints again all that has been overwritten.
LIVECXX_HEAP_API void repaint();

/// Zeroed room for a variable, before a page that faults. Gives 0 if there is none to be had.
LIVECXX_HEAP_API Address placeVariable(std::size_t Size, std::size_t Align);

/// Visits each range that the allocator has mapped. Of a large block, that is its accessible pages,
/// unless it is freed. The guarded region is accessible only where a block is live.
LIVECXX_HEAP_API void forEachMapping(void (*Visit)(MappingKind, Address, std::size_t, void *),
                                     void *Context);

} // namespace livecxx::heap

#endif
