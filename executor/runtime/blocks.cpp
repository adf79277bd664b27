// From an address to the heap block that holds it, whichever allocator made that.

#include "../allocator/heap.h"
#include "scanning.h"

#include <algorithm>
#include <charconv>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

using namespace livecxx;
using Address = std::uintptr_t;

extern "C" {
[[gnu::weak, gnu::visibility("default")]] const void *__sanitizer_get_allocated_begin(const void *);
[[gnu::weak, gnu::visibility("default")]] std::size_t __sanitizer_get_allocated_size(const void *);
}

namespace {

constexpr Address Page = 4096, LowestHeap = 1 << 16, HighestHeap = Address(1) << 47;

std::size_t wordAt(Address At) { return *reinterpret_cast<const std::size_t *>(At); }

/// The size of the block that glibc would have at `Start`, if the words around it agree; else 0.
std::size_t glibcSizeAt(Address Start, Bytes Mapping) {
  constexpr std::size_t Header = 16, PreviousInUse = 1, IsMapped = 2, Flags = 7;
  if (!Mapping.holds(Start - Header))
    return 0;
  const std::size_t Field = wordAt(Start - 8), Size = Field & ~Flags;
  if (Size < 2 * Header || Size > Mapping.End - (Start - Header))
    return 0;
  if (Field & IsMapped)
    return (Start - Header + Size) % Page == 0 ? Size - Header : 0;
  const Address Next = Start + Size - 8;
  const bool IsInUse = Size % Header == 0 && Mapping.holds(Next) && wordAt(Next) & PreviousInUse &&
                       !(wordAt(Next) & (IsMapped | 8)) && wordAt(Next) < HighestHeap;
  return IsInUse ? Size - 8 : 0;
}

} // namespace

void *ScratchMemory::do_allocate(std::size_t Size, std::size_t) {
  void *Start = mmap(nullptr, Size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return Start == MAP_FAILED ? throw std::bad_alloc() : Start;
}

void ScratchMemory::do_deallocate(void *Start, std::size_t Size, std::size_t) {
  munmap(Start, Size);
}

Bytes BlockFinder::mappingAt(Address At) {
  // Guard pages may lie inside a mapping of the cells' allocator, where Linux does not list them.
  if (heap::Range Live; heap::findLive && heap::findLive(At, Live)) {
    const heap::Block Near = heap::blockNear(At);
    const Bytes Own{Near.Start, Near.Start + Near.Size};
    return Near.Is != heap::State::Freed && Own.holds(At) ? Own : Bytes{};
  }
  if (Mappings.empty()) {
    std::pmr::string Text(Mappings.get_allocator());
    const int File = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    char Chunk[1 << 13];
    for (ssize_t Count; (Count = read(File, Chunk, sizeof Chunk)) > 0;)
      Text.append(Chunk, Count);
    ::close(File);
    Mappings.push_back({});
    for (const char *Line = Text.data(), *End = Line + Text.size(); Line < End;
         Line = std::find(Line, End, '\n') + 1) {
      Bytes Mapping;
      Line = std::from_chars(Line, End, Mapping.Begin, 16).ptr + 1;
      Line = std::from_chars(Line, End, Mapping.End, 16).ptr + 1;
      // Code that was packed away is writable too, and a file may end before its mapping does.
      const std::string_view Rest(Line, std::find(Line, End, '\n'));
      if (Rest.starts_with("rw-p") && !Rest.contains('/'))
        Mappings.push_back(Mapping);
    }
  }
  const Bytes Nearest = *--std::ranges::upper_bound(Mappings, At, {}, &Bytes::Begin);
  return Nearest.holds(At) ? Nearest : Bytes{};
}

/// glibc keeps no index of its blocks, so one is known only from near its start. That is where its
/// owner points, but for an array's count or some bytes of alignment.
Bytes BlockFinder::glibcBlockAt(Address At) {
  constexpr Address Align = 16, MostPadding = 64;
  if (const Bytes Mapping = mappingAt(At))
    for (Address Start = At & -Align; At - Start <= MostPadding; Start -= Align)
      if (const std::size_t Size = glibcSizeAt(Start, Mapping); Size > At - Start)
        return {Start, Start + Size};
  return {};
}

Bytes BlockFinder::blockAt(Address At) {
  if (At < LowestHeap || At >= HighestHeap)
    return {};
  if (heap::Range Found; heap::findLive && heap::findLive(At, Found))
    return {Found.Begin, Found.End};
  if (!__sanitizer_get_allocated_begin)
    return IncludesGlibc || !heap::findLive ? glibcBlockAt(At) : Bytes{};
  for (Address Inside : {At, At - 1})
    if (const void *Start = __sanitizer_get_allocated_begin(reinterpret_cast<void *>(Inside)))
      return {Address(Start), Address(Start) + __sanitizer_get_allocated_size(Start)};
  return {};
}
