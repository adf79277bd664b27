// Finds what points into the objects that cells have replaced, so that none is freed while in use.
//
// This is the marking phase of a garbage collector. It starts from the live variables, the standard
// streams, the data of loaded libraries and the stacks of other threads, and follows their pointers
// through the heap. An old object is held if that reaches its storage or a block that it owns.
//
// A layout says where the pointers are (frontend/CodeGen/PointerLayout.h). It is a table of words,
// in which a `Layout` is followed by its entries, and the first is that of the variable itself.

#include "scanning.h"

#include <algorithm>
#include <bitset>
#include <dlfcn.h>
#include <iostream>
#include <link.h>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

using namespace livecxx;

namespace {

using Word = std::uint64_t;

/// How to read a block that a pointer leads to: not at all, as words that may each be a pointer, or
/// as an array by the layout at that index, less `FirstLayout`, in the same table.
enum Target : Word { Leaf, Unknown, FirstLayout };

struct Entry {
  enum : Word {
    Pointers,      ///< `Size` bytes of them.
    SharedPointer, ///< What it leads to outlives any one owner.
    Vector,        ///< Its block is in use only up to the second pointer.
    Array,         ///< `Size` bytes of elements, in place.
  } Kind;
  Word Offset, Size, To;
};

struct Layout {
  Word Size, Count;

  std::span<const Entry> entries() const {
    return {reinterpret_cast<const Entry *>(this + 1), Count};
  }
};

/// `_Region` in executor/holders.py.
struct Region {
  enum : Word {
    Extent,      ///< A pointer to these bytes is a use of its owner.
    Borrowing,   ///< Its owner may point into others from here.
    Owning,      ///< Its owner's destructor may free what is reached from here.
    EndsThreads, ///< Its owner's destructor ends the threads that use it.
    Library,     ///< `Address` is a handle from dlopen().
    HostThread,  ///< `Address` is the id of a thread that no cell has started.
  } Role;
  Word Owner, Address, Size;
  const Word *Table;
};

/// The holders that are no variable. The same numbers are in executor/messages/.
constexpr Word AThread = -1, ALibrary = -2, AStream = -3;

Word wordAt(Word Address) {
  Word Value;
  __builtin_memcpy(&Value, reinterpret_cast<const void *>(Address), sizeof Value);
  return Value;
}

/// A set of blocks, by their starts.
class BlockSet {
public:
  explicit BlockSet(std::pmr::memory_resource *Scratch) : Chunks(Scratch) {}

  bool insert(Word Start) {
    auto Bit = Chunks[Start / Chunk][Start % Chunk / Granule];
    return !Bit && (Bit = true);
  }
  bool contains(Word Start) const {
    auto Found = Chunks.find(Start / Chunk);
    return Found != Chunks.end() && Found->second[Start % Chunk / Granule];
  }

private:
  static constexpr Word Chunk = 1 << 16, Granule = 8;
  std::pmr::unordered_map<Word, std::bitset<Chunk / Granule>> Chunks;
};

/// Follows pointers through the heap, reading each block once.
class Walker {
public:
  Walker(BlockFinder &Heap, std::pmr::memory_resource *Scratch)
      : Heap(Heap), Work(Scratch), ReadByLayout(Scratch), ReadWhole(Scratch) {}

  /// `Visit(pointer, block, is_shared)` sees each pointer, and says whether to go on into its
  /// block.
  template <class Visitor> void walk(Bytes Root, const Word *Table, Word To, Visitor Visit) {
    for (Work.push_back({Root, To}); !Work.empty();) {
      const auto [Span, How] = Work.back();
      Work.pop_back();
      if (How < FirstLayout) {
        for (Word At = Span.Begin; At + sizeof(Word) <= Span.End; At += sizeof(Word))
          follow(wordAt(At), How, false, Visit);
        continue;
      }
      const auto &Each = *reinterpret_cast<const Layout *>(Table + (How - FirstLayout));
      for (Word At = Span.Begin; Each.Size && At + Each.Size <= Span.End; At += Each.Size)
        for (const Entry &E : Each.entries())
          read(At + E.Offset, E, Visit);
    }
  }

private:
  template <class Visitor> void read(Word At, const Entry &E, Visitor &Visit) {
    if (E.Kind == Entry::Array)
      return Work.push_back({{At, At + E.Size}, E.To});
    if (E.Kind == Entry::Vector)
      return follow(wordAt(At), E.To, false, Visit, wordAt(At + sizeof(Word)));
    for (Word Offset = 0; Offset + sizeof(Word) <= E.Size; Offset += sizeof(Word))
      follow(wordAt(At + Offset), E.To, E.Kind == Entry::SharedPointer, Visit);
  }

  template <class Visitor>
  void follow(Word Pointer, Word To, bool IsShared, Visitor &Visit, Word End = -1) {
    if (!Pointer)
      return;
    const Bytes Block = Heap.blockAt(Pointer);
    if (!Visit(Pointer, Block, IsShared) || !Block || To == Leaf)
      return;
    // An iterator of a container points into a block that another of its pointers starts.
    if (To == Unknown ? ReadWhole.insert(Block.Begin)
                      : Pointer == Block.Begin && ReadByLayout.insert(Block.Begin))
      Work.push_back({{Block.Begin, std::min(Block.End, End)}, To});
  }

  BlockFinder &Heap;
  std::pmr::vector<std::pair<Bytes, Word>> Work;
  BlockSet ReadByLayout, ReadWhole;
};

class Search {
public:
  /// The owners below `Count` are the old objects, and the rest are live variables.
  Search(std::span<const Region> Regions, Word Count, BlockFinder &Heap,
         std::pmr::memory_resource *Scratch)
      : Found(Scratch), Regions(Regions), Heap(Heap), Scratch(Scratch), Roots(Heap, Scratch),
        Old(Count, Scratch), Extents(Scratch), Reached(Scratch), Shared(Scratch), Held(Scratch) {
    for (const Region &R : Regions) {
      if (R.Role == Region::Extent)
        Extents.push_back(R);
      else if (R.Role == Region::EndsThreads)
        Old[R.Owner].EndsThreads = true;
    }
    std::ranges::sort(Extents, {}, &Region::Address);
  }

  void fromVariables() {
    for (const Region &R : Regions)
      if (R.Role == Region::Borrowing && R.Owner >= Old.size())
        from(R.Owner, {R.Address, R.Address + R.Size}, R.Table, FirstLayout);
  }

  void from(Word Holder, Bytes Root, const Word *Table, Word To) {
    Roots.walk(Root, Table, To, [&](Word Pointer, Bytes Block, bool IsShared) {
      auto Next = std::ranges::upper_bound(Extents, Pointer, {}, &Region::Address);
      // Extents are either apart or the same, as where two objects share a function.
      for (; Next != Extents.begin() && Pointer - Next[-1].Address < Next[-1].Size; --Next)
        hold(Holder, Next[-1].Owner);
      Blocks += bool(Block);
      // A library's own tables lead to all of its handles, whose owners are to close them.
      if (Block && Holder != ALibrary &&
          (Reached.empty() || Reached.back().first != Block.Begin ||
           Reached.back().second != Holder))
        Reached.emplace_back(Block.Begin, Holder);
      if (Block && IsShared && Holder >= Old.size())
        Shared.insert(Block.Begin);
      return true;
    });
  }

  void holdAll(Word Holder) {
    for (Word Object = 0; Object < Old.size(); ++Object)
      hold(Holder, Object);
  }

  /// Goes on from each object that is held, until no more are.
  void close() {
    do {
      for (; !Held.empty(); Held.erase(Held.begin()))
        for (const Word Object = Held.front(); const Region &R : Regions)
          if (R.Role == Region::Borrowing && R.Owner == Object)
            from(Object, {R.Address, R.Address + R.Size}, R.Table, FirstLayout);
      for (Word Object = 0; !Reached.empty() && Object < Old.size(); ++Object)
        for (const BlockSet &Blocks = ownedBy(Object); auto [Block, Holder] : Reached)
          if (Blocks.contains(Block))
            hold(Holder, Object);
      Reached.clear();
    } while (!Held.empty());
  }

  std::size_t Blocks = 0;
  /// Pairs of a holder and an old object.
  std::pmr::vector<std::pair<Word, Word>> Found;

private:
  struct OldObject {
    bool EndsThreads = false, IsHeld = false;
    std::optional<BlockSet> Owned;
  };

  void hold(Word Holder, Word Object) {
    if (Holder == Object || (Holder == AThread && Old[Object].EndsThreads) ||
        std::ranges::contains(Found, std::pair(Holder, Object)))
      return;
    Found.emplace_back(Holder, Object);
    if (!std::exchange(Old[Object].IsHeld, true))
      Held.push_back(Object);
  }

  const BlockSet &ownedBy(Word Object) {
    std::optional<BlockSet> &Owned = Old[Object].Owned;
    if (Owned)
      return *Owned;
    Owned.emplace(Scratch);
    Walker Parts(Heap, Scratch);
    for (const Region &R : Regions)
      if (R.Role == Region::Owning && R.Owner == Object)
        Parts.walk({R.Address, R.Address + R.Size}, R.Table, FirstLayout,
                   [&](Word, Bytes Block, bool) {
                     const bool IsOwned = Block && !Shared.contains(Block.Begin);
                     Blocks += IsOwned;
                     if (IsOwned)
                       Owned->insert(Block.Begin);
                     return IsOwned;
                   });
    return *Owned;
  }

  std::span<const Region> Regions;
  BlockFinder &Heap;
  std::pmr::memory_resource *Scratch;
  Walker Roots;
  std::pmr::vector<OldObject> Old;
  std::pmr::vector<Region> Extents;
  /// The blocks that are yet to be looked for among the owned ones, each with its holder.
  std::pmr::vector<std::pair<Word, Word>> Reached;
  /// The blocks that a live `shared_ptr` keeps.
  BlockSet Shared;
  /// The held objects whose own pointers are yet to be followed.
  std::pmr::vector<Word> Held;
};

std::vector<Bytes> dataOfLibraries(std::span<const Region> Regions) {
  struct Wanted {
    std::vector<Word> Bases;
    std::vector<Bytes> Segments;
  } Libraries;
  for (const Region &R : Regions)
    if (link_map *Map; R.Role == Region::Library &&
                       !dlinfo(reinterpret_cast<void *>(R.Address), RTLD_DI_LINKMAP, &Map))
      Libraries.Bases.push_back(Map->l_addr);
  auto Add = [](dl_phdr_info *Object, std::size_t, void *Context) {
    auto &Libraries = *static_cast<Wanted *>(Context);
    if (std::ranges::contains(Libraries.Bases, Object->dlpi_addr))
      for (const ElfW(Phdr) &Segment : std::span(Object->dlpi_phdr, Object->dlpi_phnum))
        if (const Word Start = Object->dlpi_addr + Segment.p_vaddr;
            Segment.p_type == PT_LOAD && Segment.p_flags & PF_W)
          Libraries.Segments.push_back({(Start + 7) & -8, Start + Segment.p_memsz});
    return 0;
  };
  dl_iterate_phdr(Add, &Libraries);
  return Libraries.Segments;
}

} // namespace

/// Calls `Tell(holder, object)` for each old object and each thing that holds it. The owners below
/// `OldObjects` are those objects. Gives how many times the search met a heap block.
LIVECXX_EXPORT std::size_t livecxx_find_holders(const Region *First, std::size_t Count,
                                                Word OldObjects, bool HasThreads,
                                                bool CellsUsedGlibc,
                                                void (*Tell)(std::int64_t, Word)) {
  const std::span Regions(First, Count);
  const std::vector<Bytes> Segments = dataOfLibraries(Regions);
  std::vector<pid_t> HostThreads;
  for (const Region &R : Regions)
    if (R.Role == Region::HostThread)
      HostThreads.push_back(R.Address);
  ScratchMemory Pages;
  std::pmr::monotonic_buffer_resource Scratch(1 << 16, &Pages);
  BlockFinder Heap(Scratch);
  Search Marks(Regions, OldObjects, Heap, &Scratch);
  try {
    std::optional<PausedThreads> Others;
    if (HasThreads)
      Others.emplace(HostThreads, Heap, Scratch);
    Marks.fromVariables();
    for (const std::ios *Stream :
         std::initializer_list<std::ios *>{&std::cin, &std::cout, &std::cerr, &std::clog})
      Marks.from(AStream, {Word(Stream), Word(Stream + 1)}, nullptr, Leaf);
    Marks.close();
    for (Bytes Segment : Segments)
      Marks.from(ALibrary, Segment, nullptr, Unknown);
    if (Others) {
      // A stale word on a stack could lead into the executor's own tables, which have every
      // address.
      Heap.IncludesGlibc = CellsUsedGlibc;
      for (Bytes Stack : Others->Stacks)
        Marks.from(AThread, Stack, nullptr, Unknown);
      Heap.IncludesGlibc = true;
      if (!Others->IsComplete)
        Marks.holdAll(AThread);
    }
    Marks.close();
  } catch (const std::bad_alloc &) {
    for (Word Object = 0; Object < OldObjects; ++Object)
      Tell(Object, Object); // In doubt, each lives on.
    return Marks.Blocks;
  }
  for (auto [Holder, Object] : Marks.Found)
    Tell(Holder, Object);
  return Marks.Blocks;
}
