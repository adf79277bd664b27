// Blocks past the budget for guard pages: as quick as the C library's, and checked after the fact.
//
// A chunk is cut into slots of one size. A block fills the start of its slot, and the rest is a
// painted margin. A freed slot is painted too, and waits in a queue before it is used again. Paint
// is looked at when its slot changes hands, and at the end of each cell.
//
// Slots are handed out in the order of their addresses. In the order of the queue, a structure that
// is built again and again would soon be scattered, and every step through it would miss the cache.

#include "internal.h"

#include <atomic>
#include <bit>
#include <fcntl.h>
#include <iterator>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

namespace livecxx::heap::pooled {
namespace {

constexpr std::size_t LeastMargin = 16;
/// For each size of slot. More would push the blocks that are in use out of the processor's cache.
constexpr std::size_t Quarantine = 128 << 10;
constexpr std::size_t MostInABatch = 254, BytesInABatch = 32 << 10;
/// Up to this many empty chunks are kept until the cell ends, since new pages are slow to touch.
constexpr unsigned MostEmpty = 16;

/// Sizes go up by 16 bytes to 256, and then in four steps to each power of two.
constexpr unsigned classOf(std::size_t Size) {
  if (Size <= 256)
    return (Size - 1) / 16;
  unsigned Shift = std::bit_width(Size - 1) - 3;
  return 4 * Shift - 12 + ((Size - 1) >> Shift);
}
constexpr std::size_t slotSize(unsigned Class) {
  return Class < 16 ? (Class + 1) * 16 : std::size_t(Class % 4 + 5) << (Class / 4 + 2);
}
constexpr unsigned Classes = classOf(2 * LargestPooled) + 1;
static_assert(slotSize(classOf(257)) == 320 && slotSize(classOf(1024)) == 1024);

struct alignas(8) Slot {
  std::uint32_t Size : 24;
  State Is : 8;
  std::uint16_t AllocatedAt, FreedAt;
};

/// A set of the numbers of slots, which gives them back in order.
class SlotSet {
public:
  void add(std::size_t Index) {
    Words[Index / 64] |= std::uint64_t(1) << Index % 64;
    Summary[Index / 64 / 64] |= std::uint64_t(1) << Index / 64 % 64;
  }

  /// Takes out numbers for as long as `Take` asks for more.
  template <class F> void drain(F Take) {
    for (std::size_t Group = 0; Group < std::size(Summary); ++Group)
      for (std::uint64_t &Used = Summary[Group]; Used; Used &= Used - 1) {
        std::size_t Word = Group * 64 + std::countr_zero(Used);
        for (std::uint64_t &Bits = Words[Word]; Bits; Bits &= Bits - 1)
          if (!Take(Word * 64 + std::countr_zero(Bits)))
            return;
      }
  }

private:
  static constexpr std::size_t MostSlots = Region::Granule / LeastMargin;
  std::uint64_t Summary[MostSlots / 64 / 64], Words[MostSlots / 64];
};

struct Chunk : Region {
  /// Slots from `Carved` on have never been used. `ReadyCount` have been, and have waited enough.
  unsigned Class, Capacity, Carved, ReadyCount;
  SlotSet *Ready;
  Chunk *NextWithReady;
  std::size_t Stride, Reciprocal;
  std::atomic<Slot> *Slots;

  static constexpr unsigned ReciprocalBits = 42;
  /// A page is left before the first slot, which also aligns it.
  Address first() const { return Begin + Page; }
  Address startOf(std::size_t Index) const { return first() + Index * Stride; }
  std::size_t indexOf(Address At) const {
    return (std::max(At, first()) - first()) * Reciprocal >> ReciprocalBits;
  }
  Slot read(std::size_t Index) const {
    return Index < Capacity ? Slots[Index].load(std::memory_order_acquire) : Slot{};
  }
  void write(std::size_t Index, Slot New) { Slots[Index].store(New, std::memory_order_release); }

  /// Of a long margin, only the ends are painted.
  template <class F>
  [[gnu::always_inline]] Address forEachStripe(Address At, Slot S, F Visit) const {
    Address After = At + S.Size, End = At + Stride;
    if (S.Is == State::Freed)
      return Visit(Stripe{At, At + std::min(Stride, PaintedWhenFreed)});
    if (End - After <= 2 * Margin)
      return Visit(Stripe{After, End});
    Address Found = Visit(Stripe{After, After + Margin});
    return Found ? Found : Visit(Stripe{End - Margin, End});
  }
  [[gnu::always_inline]] void paint(Address At, Slot S) const {
    forEachStripe(At, S, [](Stripe Each) { return Each.paint(), Address(0); });
  }
  [[gnu::always_inline]] Address damage(Address At, Slot S) const {
    if (S.Is == State::Unused)
      return 0;
    return forEachStripe(At, S, [](Stripe Each) { return Each.damage(); });
  }
};

Chunk &chunkOf(Address At) { return static_cast<Chunk &>(*Region::of(At)); }

/// Slots pass between threads a batch at a time, so that the lock is seldom taken.
struct Batch {
  Batch *Next;
  std::uint32_t Taken, Count;
  Address Slots[MostInABatch];
};

struct Pool {
  Chunk *Carving, *WithReady;
  Batch *Oldest, *Newest;
  std::size_t Waiting; // batches
  bool HasFilledOne;
} Pools[Classes];

struct Cache {
  struct {
    Batch *ToUse, *Freed;
    std::uint32_t Room; // in `Freed`
  } Of[Classes];
  Cache *NextSpare;
} *SpareCaches;

Recycler<Chunk> Chunks;
Recycler<Batch> Batches;
Recycler<Cache> Caches;
unsigned EmptyChunks;
pthread_key_t AtThreadExit;
thread_local Cache *OwnCache;
thread_local bool IsExiting;

std::size_t batchSize(unsigned Class) {
  return std::clamp<std::size_t>(BytesInABatch / slotSize(Class), 1, MostInABatch);
}

[[gnu::noinline]] Cache *takeCache() {
  {
    Locked Guard;
    OwnCache = SpareCaches ? std::exchange(SpareCaches, SpareCaches->NextSpare) : Caches.take();
  }
  if (!IsExiting)
    pthread_setspecific(AtThreadExit, OwnCache);
  return OwnCache;
}

/// The next thread takes it over, with the slots that it holds.
[[gnu::noinline]] void leaveCache(void * = nullptr) {
  IsExiting = true;
  Locked Guard;
  if (Cache *Own = std::exchange(OwnCache, nullptr))
    Own->NextSpare = std::exchange(SpareCaches, Own);
}

Chunk *createChunk(unsigned Class) {
  Chunk *C = Chunks.take();
  if (!C)
    return nullptr;
  C->Class = Class;
  C->Stride = slotSize(Class);
  C->Reciprocal = (std::size_t(1) << Chunk::ReciprocalBits) / C->Stride + 1;
  C->Capacity = (Region::Granule - 2 * Page) / C->Stride;
  if (void *Records = mapRecords(sizeof(SlotSet) + C->Capacity * sizeof(Slot))) {
    C->Ready = static_cast<SlotSet *>(Records);
    C->Slots = reinterpret_cast<std::atomic<Slot> *>(C->Ready + 1);
    if (C->reserve(MappingKind::Pool, Region::Granule)) {
      // Whoever has filled one chunk will fill more, and page faults would be most of their cost.
      if (Pools[Class].HasFilledOne && C->Stride <= Page)
        madvise(pointer(C->Begin), Region::Granule, MADV_HUGEPAGE);
      if (openPages(C->Begin, C->End))
        return C;
      C->release();
    }
    unmapRecords(Records);
  }
  Chunks.give(C);
  return nullptr;
}

/// Puts a batch with a slot to take in `Spent`'s place, if memory allows.
[[gnu::noinline]] bool refill(unsigned Class, Batch *&Spent) {
  Locked Guard;
  if (!Spent && !(Spent = Batches.take()))
    return false;
  Pool &P = Pools[Class];
  Batch &B = *Spent;
  std::size_t Wanted = batchSize(Class);
  B.Taken = B.Count = 0;
  while (P.WithReady && B.Count < Wanted) {
    Chunk &C = *P.WithReady;
    EmptyChunks -= C.ReadyCount == C.Capacity;
    C.Ready->drain([&](std::size_t Index) {
      if (B.Count == Wanted)
        return false;
      B.Slots[B.Count++] = C.startOf(Index);
      --C.ReadyCount;
      return true;
    });
    if (!C.ReadyCount)
      P.WithReady = C.NextWithReady;
  }
  if (!B.Count && !P.Carving && !(P.Carving = createChunk(Class)))
    return false;
  if (Chunk *C = B.Count ? nullptr : P.Carving) {
    while (B.Count < Wanted && C->Carved < C->Capacity)
      B.Slots[B.Count++] = C->startOf(C->Carved++);
    if (C->Carved == C->Capacity)
      P.Carving = nullptr, P.HasFilledOne = true;
  }
  return true;
}

/// Ends the wait of the oldest batch.
void makeReady(Pool &P) {
  Batch *B = std::exchange(P.Oldest, P.Oldest->Next);
  --P.Waiting;
  for (std::size_t Number = 0; Number < B->Count; ++Number) {
    Chunk &C = chunkOf(B->Slots[Number]);
    C.Ready->add(C.indexOf(B->Slots[Number]));
    if (!C.ReadyCount++)
      C.NextWithReady = std::exchange(P.WithReady, &C);
    EmptyChunks += C.ReadyCount == C.Capacity;
  }
  Batches.give(B);
}

/// Gives the room in the batch that takes `Full`'s place.
[[gnu::noinline]] std::uint32_t handIn(unsigned Class, Batch *&Full) {
  Locked Guard;
  if (Pool &P = Pools[Class]; Full) {
    (P.Oldest ? P.Newest->Next : P.Oldest) = Full;
    P.Newest = Full;
    if (++P.Waiting > 1 && (P.Waiting - 1) * batchSize(Class) * slotSize(Class) > Quarantine)
      makeReady(P);
    if (EmptyChunks > MostEmpty)
      trim();
  }
  return (Full = Batches.take()) ? batchSize(Class) : 0;
}

[[gnu::always_inline]] inline Slot checked(const Chunk &C, std::size_t Index, Address At) {
  Slot S = C.read(Index);
  if (S.Is != State::Live || C.startOf(Index) != At) [[unlikely]]
    fail(Misuse::BadFree, At);
  if (Address Damage = C.damage(At, S)) [[unlikely]]
    fail(Misuse::StrayWrite, Damage);
  return S;
}

/// Another thread may be allocating or freeing the slot, so damage counts only if it lasts.
Address lastingDamage(const Chunk &C, std::size_t Index) {
  Address Found = 0;
  for (int Look = 0; Look < 3; ++Look) {
    Slot S = C.read(Index);
    Found = C.damage(C.startOf(Index), S);
    if (!Found || std::bit_cast<std::uint64_t>(S) != std::bit_cast<std::uint64_t>(C.read(Index)))
      return 0;
  }
  return Found;
}

/// Finds the pages that this cell has written to: the others are shared with the checkpoint.
class WrittenPages {
public:
  ~WrittenPages() {
    if (File >= 0)
      close(File);
  }

  /// If it cannot be told, every page counts as written.
  void read(Address Begin, std::size_t Count) {
    if (File < 0)
      File = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    ssize_t Size = Count * sizeof *Entries;
    if (pread(File, Entries, Size, Begin / Page * sizeof *Entries) != Size)
      assumeAll(Count);
  }
  void assumeAll(std::size_t Count) { std::fill_n(Entries, Count, Exclusive); }
  bool has(std::size_t Number) const { return Entries[Number] & Exclusive; }

private:
  static constexpr std::uint64_t Exclusive = std::uint64_t(1) << 56;
  std::uint64_t Entries[Region::Granule / Page];
  int File = -1;
};

template <class F> void forEachChunk(F Visit) {
  for (Region *Each = Region::First, *Next; Each; Each = Next)
    if (Next = Each->Next; Each->Kind == MappingKind::Pool)
      Visit(static_cast<Chunk &>(*Each));
}

} // namespace

void start() { pthread_key_create(&AtThreadExit, leaveCache); }

[[gnu::always_inline]] Address allocate(std::size_t Size, std::size_t Align, const Site &Caller) {
  unsigned Class = classOf(Size + LeastMargin);
  if (Align > LeastAlign) [[unlikely]]
    while (slotSize(Class) % Align)
      ++Class;
  if (!OwnCache && (IsExiting || !takeCache())) [[unlikely]]
    return 0;
  Batch *&From = OwnCache->Of[Class].ToUse;
  if ((!From || From->Taken == From->Count) && !refill(Class, From)) [[unlikely]]
    return 0;
  Address At = From->Slots[From->Taken++];
  Chunk &C = chunkOf(At);
  std::size_t Index = C.indexOf(At);
  if (Address Damage = C.damage(At, C.read(Index))) [[unlikely]]
    fail(Misuse::StrayWrite, Damage);
  Slot New{std::uint32_t(Size), State::Live, std::uint16_t(&Caller - Sites), 0};
  C.paint(At, New);
  C.write(Index, New);
  return At;
}

Address resize(Region &In, Address At, std::size_t Size) {
  auto &C = static_cast<Chunk &>(In);
  std::size_t Index = C.indexOf(At);
  Slot S = checked(C, Index, At);
  if (Size > LargestPooled || classOf(Size + LeastMargin) != C.Class)
    return 0;
  S.Size = Size;
  C.paint(At, S);
  C.write(Index, S);
  return At;
}

void free(Region &In, Address At, const Site &Caller) {
  auto &C = static_cast<Chunk &>(In);
  std::size_t Index = C.indexOf(At);
  Slot S = checked(C, Index, At);
  S.Is = State::Freed;
  S.FreedAt = &Caller - Sites;
  C.paint(At, S);
  C.write(Index, S);
  if (!OwnCache && !takeCache()) [[unlikely]]
    return;
  auto &Own = OwnCache->Of[C.Class];
  if (Own.Room || (Own.Room = handIn(C.Class, Own.Freed))) [[likely]] {
    --Own.Room;
    Own.Freed->Slots[Own.Freed->Count++] = At;
  }
  if (IsExiting) [[unlikely]]
    leaveCache();
}

Range liveExtent(const Region &In, Address At) {
  auto &C = static_cast<const Chunk &>(In);
  std::size_t Index = C.indexOf(At);
  Slot S = C.read(Index);
  return S.Is == State::Live ? Range{C.startOf(Index), C.startOf(Index) + S.Size} : Range{};
}

Block blockNear(const Region &In, Address At) {
  auto &C = static_cast<const Chunk &>(In);
  std::size_t Index = C.indexOf(At);
  Address End = C.startOf(Index) + C.read(Index).Size;
  if (At >= End && C.read(Index + 1).Is == State::Live && C.startOf(Index + 1) - At < At - End)
    ++Index;
  Slot S = C.read(Index);
  return {S.Is, C.startOf(Index), S.Size, {Sites[S.AllocatedAt].Call}, {Sites[S.FreedAt].Call}};
}

/// Unmaps the empty chunks, so that other sizes can have their memory.
void trim() {
  for (Pool &P : Pools)
    for (Chunk **Link = &P.WithReady; *Link && EmptyChunks;) {
      Chunk *C = *Link;
      if (C->ReadyCount < C->Capacity) {
        Link = &C->NextWithReady;
        continue;
      }
      *Link = C->NextWithReady;
      --EmptyChunks;
      C->release();
      unmapRecords(C->Ready);
      Chunks.give(C);
    }
}

Address damage() {
  constexpr unsigned FewSlots = 1024;
  WrittenPages Written;
  Address Found = 0;
  forEachChunk([&](const Chunk &C) {
    std::size_t Pages = roundUp(C.startOf(C.Carved) - C.Begin, Page) / Page, Index = 0;
    if (C.Carved > FewSlots)
      Written.read(C.Begin, Pages);
    else
      Written.assumeAll(Pages);
    for (std::size_t Number = 1; Number < Pages && !Found; ++Number) {
      if (!Written.has(Number))
        continue;
      Address Begin = C.Begin + Number * Page;
      Index = std::max(Index, C.indexOf(Begin));
      for (; C.startOf(Index) < Begin + Page && !Found; ++Index)
        Found = lastingDamage(C, Index);
    }
  });
  return Found;
}

void repaint() {
  forEachChunk([](const Chunk &C) {
    for (std::size_t Index = 0; Index < C.Carved; ++Index)
      if (lastingDamage(C, Index))
        C.paint(C.startOf(Index), C.read(Index));
  });
}

} // namespace livecxx::heap::pooled
