// Pages that fault, between pages that do not.
//
// mprotect() makes a mapping of each block and of each guard, and a few thousand of those double
// the time of a small cell, since every checkpoint copies them. From Linux 6.13 on, a guard can be
// a marker in the page table instead, inside one mapping. A checkpoint copies markers too, so a
// page table in which nothing is open goes back to being protected as a whole.

#include "internal.h"

#include <cerrno>
#include <sys/mman.h>
#include <unistd.h>

namespace livecxx::heap {
namespace {

constexpr int GuardInstall = 102, GuardRemove = 103; // MADV_GUARD_*, which old headers lack

/// This also discards what the pages hold. It fails on memory that a cell has locked.
bool mark(Address From, Address To) { return !madvise(pointer(From), To - From, GuardInstall); }

/// An emulator may accept advice that it does not know, so this looks at the effect.
bool markersWork(Address Spare) {
  const bool Faults = openPages(Spare, Spare + Page) && mark(Spare, Spare + Page) &&
                      access(static_cast<const char *>(pointer(Spare)), F_OK) && errno == EFAULT;
  closePages(Spare, Spare + Page);
  return Faults;
}

} // namespace

bool GuardedRegion::reserve() {
  if (!Region::reserve(MappingKind::Guarded, GuardedPages * Page))
    return false;
  HasMarkers = markersWork(Current = Begin);
  return true;
}

bool GuardedRegion::open(Address From, Address To) {
  if (!HasMarkers)
    return openPages(From, To);
  const Address Previous = Current;
  for (Address At = From & -Span; At < To; At += Span) {
    Table &T = tableAt(Current = At);
    if (!T.Ranges++ && !T.IsMarked && (T.IsMarked = mark(At, At + Span)))
      openPages(At, At + Span);
  }
  dropIfIdle(Previous);
  if (openPages(From, To) && !madvise(pointer(From), To - From, GuardRemove))
    return true;
  close(From, To);
  return false;
}

void GuardedRegion::close(Address From, Address To) {
  if (!HasMarkers)
    return closePages(From, To);
  if (!mark(From, To))
    closePages(From, To);
  for (Address At = From & -Span; At < To; At += Span) {
    --tableAt(At).Ranges;
    dropIfIdle(At);
  }
}

void GuardedRegion::dropIfIdle(Address At) {
  if (Table &T = tableAt(At); !T.Ranges && At != Current && std::exchange(T.IsMarked, false))
    closePages(At, At + Span);
}

} // namespace livecxx::heap
