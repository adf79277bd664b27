// Address space for blocks, and memory for the allocator's own records.

#include "internal.h"

#include <pthread.h>
#include <sys/mman.h>

/// The linker's names for where this library starts and ends.
extern "C" [[gnu::visibility("hidden")]] char __ehdr_start[], _end[];

namespace livecxx::heap {
namespace {

constexpr int Anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr std::size_t RecordsAtOnce = 1 << 20;

pthread_mutex_t Mutex = PTHREAD_MUTEX_INITIALIZER;

struct alignas(64) RecordsHeader {
  std::size_t Size;
  RecordsHeader *Previous, *Next;
} *FirstRecords;

template <class Node> void link(Node *&First, Node *New) {
  New->Previous = nullptr;
  if ((New->Next = std::exchange(First, New)))
    New->Next->Previous = New;
}

template <class Node> void unlink(Node *&First, Node *Old) {
  (Old->Previous ? Old->Previous->Next : First) = Old->Next;
  if (Old->Next)
    Old->Next->Previous = Old->Previous;
}

} // namespace

Locked::Locked() { pthread_mutex_lock(&Mutex); }
Locked::~Locked() { pthread_mutex_unlock(&Mutex); }

void holdLockAcrossForks() {
  auto Unlock = [] { pthread_mutex_unlock(&Mutex); };
  pthread_atfork([] { pthread_mutex_lock(&Mutex); }, Unlock, Unlock);
}

bool Region::reserve(MappingKind As, std::size_t Size) {
  if (Size >> AddressBits)
    return false;
  Size = roundUp(Size, Granule);
  void *Mapped = mmap(nullptr, Size + Granule, PROT_NONE, Anonymous, -1, 0);
  if (Mapped == MAP_FAILED)
    return false;
  Kind = As;
  Begin = roundUp(Address(Mapped) + 1, Granule);
  End = Begin + Size;
  munmap(Mapped, Begin - Address(Mapped));
  munmap(pointer(End), Address(Mapped) + Granule - Begin);
  link(First, this);
  if (enter(this))
    return true;
  release();
  return false;
}

void Region::release() {
  enter(nullptr);
  unlink(First, this);
  munmap(pointer(Begin), End - Begin);
}

bool Region::enter(Region *Owner) const {
  for (Address At = Begin; At < End; At += Granule) {
    Region **&Leaf = Leaves[At >> (GranuleBits + LeafBits)];
    if (!Leaf && !(Leaf = static_cast<Region **>(carveRecord(sizeof(Region *) << LeafBits))))
      return false;
    Leaf[(At >> GranuleBits) % (1 << LeafBits)] = Owner;
  }
  return true;
}

bool openPages(Address Begin, Address End) {
  return !mprotect(pointer(Begin), End - Begin, PROT_READ | PROT_WRITE);
}

void closePages(Address Begin, Address End) {
  // Unlike mprotect(), this lets the range merge with its neighbours, which keeps forks quick.
  mmap(pointer(Begin), End - Begin, PROT_NONE, Anonymous | MAP_FIXED, -1, 0);
}

void *mapRecords(std::size_t Size) {
  Size = roundUp(Size + sizeof(RecordsHeader), Page);
  void *Mapped = mmap(nullptr, Size, PROT_READ | PROT_WRITE, Anonymous, -1, 0);
  if (Mapped == MAP_FAILED)
    return nullptr;
  link(FirstRecords, new (Mapped) RecordsHeader{Size, nullptr, nullptr});
  return FirstRecords + 1;
}

void unmapRecords(void *Records) {
  RecordsHeader *Header = static_cast<RecordsHeader *>(Records) - 1;
  unlink(FirstRecords, Header);
  munmap(Header, Header->Size);
}

void *carveRecord(std::size_t Size) {
  static Address Next, End;
  Size = roundUp(Size, alignof(RecordsHeader));
  if (Size > End - Next) {
    void *More = mapRecords(RecordsAtOnce);
    if (!More)
      return nullptr;
    End = (Next = Address(More)) + RecordsAtOnce;
  }
  return pointer(std::exchange(Next, Next + Size));
}

void forEachMapping(void (*Visit)(MappingKind, Address, std::size_t, void *), void *Context) {
  Locked Guard;
  Visit(MappingKind::Records, Address(__ehdr_start), _end - __ehdr_start, Context);
  for (RecordsHeader *Each = FirstRecords; Each; Each = Each->Next)
    Visit(MappingKind::Records, Address(Each), Each->Size, Context);
  for (Region *Each = Region::First; Each; Each = Each->Next) {
    bool IsLarge = Each->Kind == MappingKind::Large;
    if (std::size_t Size = IsLarge ? large::accessibleSize(*Each) : Each->End - Each->Begin)
      Visit(Each->Kind, Each->Begin, Size, Context);
  }
}

} // namespace livecxx::heap
