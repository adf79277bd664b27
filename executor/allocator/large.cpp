// Blocks that have a plain anonymous mapping each, which ends at a page that faults.

#include "internal.h"

#include <cstring>
#include <sys/mman.h>

namespace livecxx::heap::large {
namespace {

/// New pages are slow to touch, so a loop that frees and allocates must get its old ones back. Once
/// a cell has freed this much, blocks up to the largest size stay open until it ends.
constexpr std::size_t ClosedInACell = 4 << 20, LargestKeptOpen = 32 << 20, MostKeptOpen = 96 << 20;
/// A closed mapping holds only addresses.
constexpr std::size_t MostFreed = 64, MostClosed = std::size_t(1) << 30;

/// MREMAP_DONTUNMAP, which the headers of glibc 2.28 lack.
constexpr int DontUnmap = 4;

struct Mapping : Region {
  Block Held;
  /// The end of its accessible pages.
  Address Limit;

  std::size_t open() const { return Limit - Begin; }
  Margins margins() const { return {Held, Begin, Limit}; }
  Stripe head() const { return {Held.Start, Held.Start + PaintedWhenFreed}; }
  Address damage() const {
    return !open() ? 0 : Held.Is == State::Freed ? head().damage() : margins().damage();
  }
  void close() { closePages(Begin, std::exchange(Limit, Begin)); }
};

Recycler<Mapping> Mappings;
/// Oldest first.
Mapping *Freed[MostFreed];
std::size_t FreedCount, FreedInThisCell;

Mapping *takeFreed(std::size_t Index) {
  Mapping *Taken = Freed[Index];
  std::copy(Freed + Index + 1, Freed + FreedCount--, Freed + Index);
  return Taken;
}

void discard(Mapping *M) {
  M->release();
  Mappings.give(M);
}

Mapping *create(std::size_t Size) {
  Mapping *M = Mappings.take();
  if (!M)
    return nullptr;
  while (!M->reserve(MappingKind::Large, Size + Page)) {
    if (!FreedCount) {
      Mappings.give(M);
      return nullptr;
    }
    discard(takeFreed(0));
  }
  M->Limit = M->Begin + Size;
  if (openPages(M->Begin, M->Limit))
    return M;
  discard(M);
  return nullptr;
}

/// One that has been written to stays, for the end of the cell to find.
Mapping *reuse(std::size_t Size) {
  for (std::size_t Index = 0; Index < FreedCount; ++Index)
    if (Mapping &M = *Freed[Index]; M.open() >= Size && M.open() < Size * 3 / 2 && !M.damage())
      return takeFreed(Index);
  return nullptr;
}

void retire(Mapping &M, const Trace &Calls, bool MayStayOpen) {
  M.Held.Is = State::Freed;
  M.Held.Freed = Calls;
  if (MayStayOpen && FreedInThisCell >= ClosedInACell && M.open() <= LargestKeptOpen)
    M.head().paint();
  else
    M.close();
  FreedInThisCell += M.Held.Size;

  std::size_t Open = M.open(), Reserved = 0;
  for (std::size_t Index = FreedCount; Index--;) {
    Mapping &Older = *Freed[Index];
    Reserved += Older.End - Older.Begin;
    if (Reserved > MostClosed || FreedCount - Index == MostFreed)
      discard(takeFreed(Index));
    else if ((Open += Older.open()) > MostKeptOpen && Older.open())
      Older.close();
  }
  Freed[FreedCount++] = &M;
}

Mapping &checked(Region &In, Address At) {
  auto &M = static_cast<Mapping &>(In);
  if (M.Held.Is != State::Live || M.Held.Start != At)
    fail(Misuse::BadFree, At);
  if (Address Damage = M.damage())
    fail(Misuse::StrayWrite, Damage);
  return M;
}

} // namespace

/// With no `Caller`, it is for a variable.
Address allocate(std::size_t Size, std::size_t Align, bool Zeroed, const Site *Caller) {
  if (Size >> Region::AddressBits)
    return 0;
  Trace Calls = Caller ? traceFrom(*Caller) : Trace{};
  std::size_t Room = roundUp(Size, Align), Needed = roundUp(Room + Margin, Page);
  Address Start;
  bool IsNew;
  {
    Locked Guard;
    Mapping *M = reuse(Needed);
    if ((IsNew = !M) && !(M = create(Needed)))
      return 0;
    Start = M->Limit - Room;
    M->Held = {Caller ? State::Live : State::Variable, Start, Size, Calls};
    M->margins().paint();
  }
  if (Zeroed && !IsNew)
    std::memset(pointer(Start), 0, Size);
  return Start;
}

Address resize(Region &In, Address At, std::size_t Size, const Site &Caller) {
  Mapping &Old = checked(In, At), *M = &Old;
  if (Size <= LargestPooled || Size >> Region::AddressBits)
    return 0;
  Trace Calls = traceFrom(Caller);
  Locked Guard;
  std::size_t Offset = At - Old.Begin, Needed = roundUp(Offset + Size, Page);
  if (Needed <= Old.open()) {
    // Within a factor of two it keeps its pages, which it may be about to grow into.
    if (Needed < Old.open() / 2)
      closePages(Old.Begin + Needed, std::exchange(Old.Limit, Old.Begin + Needed));
  } else if (Old.Begin + Needed < Old.End && openPages(Old.Limit, Old.Begin + Needed)) {
    Old.Limit = Old.Begin + Needed;
  } else {
    if (!(M = create(Needed)))
      return 0;
    // Moving the pages needs no second copy of them. Linux before 5.7 refuses.
    std::size_t Moved = Old.open();
    if (mremap(pointer(Old.Begin), Moved, Moved, MREMAP_MAYMOVE | MREMAP_FIXED | DontUnmap,
               M->Begin) == MAP_FAILED)
      std::memcpy(pointer(M->Begin + Offset), pointer(At), Old.Held.Size);
    retire(Old, Calls, /*MayStayOpen=*/false);
  }
  M->Held = {State::Live, M->Begin + Offset, Size, Calls};
  M->margins().paint();
  return M->Held.Start;
}

void free(Region &In, Address At, const Site &Caller) {
  Mapping &M = checked(In, At);
  Trace Calls = traceFrom(Caller);
  Locked Guard;
  retire(M, Calls, /*MayStayOpen=*/true);
}

Block blockNear(const Region &In) { return static_cast<const Mapping &>(In).Held; }

std::size_t accessibleSize(const Region &In) {
  auto &M = static_cast<const Mapping &>(In);
  return M.Held.Is == State::Freed ? 0 : M.open();
}

void trim() {
  FreedInThisCell = 0;
  for (std::size_t Index = 0; Index < FreedCount; ++Index)
    if (Freed[Index]->open())
      Freed[Index]->close();
}

Address damage() {
  for (Region *Each = Region::First; Each; Each = Each->Next)
    if (Each->Kind == MappingKind::Large)
      if (Address At = static_cast<Mapping *>(Each)->damage())
        return At;
  return 0;
}

void repaint() {
  trim();
  for (Region *Each = Region::First; Each; Each = Each->Next)
    if (Each->Kind == MappingKind::Large && static_cast<Mapping *>(Each)->damage())
      static_cast<Mapping *>(Each)->margins().paint();
}

} // namespace livecxx::heap::large
