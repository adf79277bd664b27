// malloc() and its kin, for the whole process: which allocator serves a request, and where.

#include "internal.h"

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>

namespace livecxx::heap {

Site Sites[MostSites]; // The first stands for all that found no room.

namespace {

/// Even with checks off, since checkpoints must be able to list large data. The C library would
/// give such a block a mapping of its own too.
constexpr std::size_t AlwaysServed = 32 << 20;

Hooks Host;
bool IsServing;
std::uint32_t Cell;
thread_local bool RunsOwnCode;
/// The unwinder takes the loader's lock, which a fork must not inherit while it is held.
std::atomic<int> Tracers, Forkers;

/// A function of the allocator that this library stands in front of.
template <class Signature> class Next;
template <class Result, class... Parameters> class Next<Result(Parameters...)> {
public:
  constexpr Next(const char *Name) : Name(Name) {}

  Result operator()(Parameters... Arguments) {
    // Before glibc 2.34, dlsym() calls calloc(), and does without if that fails.
    static thread_local bool IsLooking;
    if (!Function) [[unlikely]] {
      if (std::exchange(IsLooking, true))
        return Result();
      Function = reinterpret_cast<decltype(Function)>(dlsym(RTLD_NEXT, Name));
      IsLooking = false;
    }
    return Function(Arguments...);
  }

private:
  const char *Name;
  Result (*Function)(Parameters...) = nullptr;
};

constinit Next<void *(std::size_t)> NextMalloc("malloc"), NextNew("_Znwm");
constinit Next<void *(std::size_t, std::size_t)> NextCalloc("calloc"), NextMemalign("memalign"),
    NextAlignedAlloc("aligned_alloc");
constinit Next<int(void **, std::size_t, std::size_t)> NextPosixMemalign("posix_memalign");
constinit Next<void *(void *, std::size_t)> NextRealloc("realloc");
constinit Next<void(void *)> NextFree("free");
constinit Next<std::size_t(void *)> NextUsableSize("malloc_usable_size");

[[gnu::always_inline]] inline Site &siteOf(void *Return) {
  // A return address may belong to the line after the call.
  Address Call = Address(Return) - 1;
  std::size_t Index = Call * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(MostSites));
  for (int Tries = 0; Tries < 8; ++Tries, Index = (Index + 1) % MostSites) {
    std::atomic_ref Holder(Sites[Index].Call);
    Address Seen = Holder.load(std::memory_order_relaxed);
    if (Seen == Call || (!Seen && Index && Holder.compare_exchange_strong(Seen, Call))) [[likely]]
      return Sites[Index];
  }
  return Sites[0];
}

bool isExempt(const Site &Caller) {
  return !Caller.Call || Host.Runtime.holds(Caller.Call) || Host.Unwinder.holds(Caller.Call);
}

/// Gives null for a request that is the next allocator's, or that cannot be met.
[[gnu::always_inline]] inline void *allocate(std::size_t Size, std::size_t Align, bool Zeroed,
                                             void *Return) {
  if (!(IsServing || (Cell && Size >= AlwaysServed)) || RunsOwnCode || Align > Page ||
      !std::has_single_bit(Align))
    return nullptr;
  Align = std::max(Align, LeastAlign);
  Site &Caller = siteOf(Return);
  if (Size > LargestPooled) [[unlikely]]
    return pointer(large::allocate(Size, Align, Zeroed, &Caller));
  if (guarded::isDue(Caller, Size, Cell) && !isExempt(Caller)) [[unlikely]]
    if (Address At = guarded::allocate(Size, Align, &Caller))
      return pointer(At);
  void *Block = pointer(pooled::allocate(Size, Align, Caller));
  return Block && Zeroed ? std::memset(Block, 0, Size) : Block;
}

[[gnu::always_inline]] inline void release(void *Block, void *Return) {
  Region *In = Region::of(Address(Block));
  if (!In)
    return NextFree(Block);
  if (In->Kind == MappingKind::Pool) [[likely]]
    return pooled::free(*In, Address(Block), siteOf(Return));
  int Error = errno;
  if (In->Kind == MappingKind::Large)
    large::free(*In, Address(Block), siteOf(Return));
  else
    guarded::free(Address(Block), siteOf(Return));
  errno = Error;
}

void *reallocate(void *Old, std::size_t Size, void *Return) {
  if (!Old) {
    void *New = allocate(Size, LeastAlign, false, Return);
    return New ? New : NextMalloc(Size);
  }
  Address At = Address(Old);
  Region *In = Region::of(At);
  if (!In)
    return NextRealloc(Old, Size);
  void *New = nullptr;
  if (Size) {
    if (Address Kept = In->Kind == MappingKind::Pool ? pooled::resize(*In, At, Size)
                       : In->Kind == MappingKind::Large
                           ? large::resize(*In, At, Size, siteOf(Return))
                           : 0)
      return pointer(Kept);
    if (In->Kind == MappingKind::Guarded)
      if (Block Was = guarded::blockNear(At); Was.Is != State::Live || Was.Start != At)
        fail(Misuse::BadFree, At);
    if (!(New = reallocate(nullptr, Size, Return)))
      return nullptr;
    std::memcpy(New, Old, std::min(Size, malloc_usable_size(Old)));
  }
  release(Old, Return);
  return New;
}

[[gnu::always_inline]] inline void *allocateOrThrow(std::size_t Size, void *Return) {
  if (void *Block = allocate(Size, LeastAlign, false, Return))
    return Block;
  void *Block = NextMalloc(std::max<std::size_t>(Size, 1));
  // libstdc++'s tries again, calls the handler, and throws.
  return Block ? Block : NextNew(Size);
}

} // namespace

Trace traceFrom(const Site &Caller) {
  Trace Calls{Caller.Call};
  if (isExempt(Caller) || RunsOwnCode)
    return Calls;
  ++Tracers;
  if (!Forkers) {
    RunsOwnCode = true;
    Host.trace(Calls);
    RunsOwnCode = false;
  }
  --Tracers;
  return Calls;
}

void fail(Misuse What, Address At) {
  RunsOwnCode = true;
  Host.fail(What, At);
  std::abort();
}

Address start(const Hooks &With, Extent *Extents) {
  Host = With;
  pooled::start();
  Locked Guard;
  return guarded::start(Extents);
}

void beginCell(bool Checked) {
  Locked Guard;
  IsServing = Checked;
  ++Cell;
  guarded::beginCell();
}

bool setOwnCode(bool IsOwn) { return std::exchange(RunsOwnCode, IsOwn); }

Block blockNear(Address At) {
  Region *In = Region::of(At);
  return !In                              ? Block()
         : In->Kind == MappingKind::Pool  ? pooled::blockNear(*In, At)
         : In->Kind == MappingKind::Large ? large::blockNear(*In)
                                          : guarded::blockNear(At);
}

bool findLive(Address At, Range &Found) {
  Region *In = Region::of(At);
  if (In && In->Kind == MappingKind::Pool)
    Found = pooled::liveExtent(*In, At);
  else if (Block Near = blockNear(At); Near.Is == State::Live)
    Found = {Near.Start, Near.Start + Near.Size};
  else
    Found = {};
  if (At < Found.Begin || At > Found.End)
    Found = {};
  return In;
}

Address endCell(bool IsShared) {
  Locked Guard;
  for (Address At : {guarded::damage(), large::damage(), IsShared ? pooled::damage() : 0})
    if (At)
      return At;
  large::trim();
  pooled::trim();
  return 0;
}

void repaint() {
  Locked Guard;
  guarded::repaint();
  large::repaint();
  pooled::repaint();
}

Address placeVariable(std::size_t Size, std::size_t Align) {
  if (Align > Page)
    return 0;
  return Size > LargestPooled ? large::allocate(Size, Align, /*Zeroed=*/true, nullptr)
                              : guarded::allocate(Size, Align, nullptr);
}

/// The first handler to be registered is the last to run before a fork, so the others may allocate.
[[gnu::constructor]] static void prepareForForks() {
  holdLockAcrossForks();
  auto AwaitTracers = [] {
    for (++Forkers; Tracers;)
      sched_yield();
  };
  pthread_atfork(AwaitTracers, [] { --Forkers; }, [] { Forkers = Tracers = 0; });
}

} // namespace livecxx::heap

using namespace livecxx::heap;

#define CALLER __builtin_return_address(0)
#pragma GCC visibility push(default)

extern "C" {

void *malloc(std::size_t Size) noexcept {
  void *Block = allocate(Size, LeastAlign, false, CALLER);
  return Block ? Block : NextMalloc(Size);
}

void *calloc(std::size_t Count, std::size_t Each) noexcept {
  std::size_t Size;
  bool Fits = !__builtin_mul_overflow(Count, Each, &Size);
  void *Block = Fits ? allocate(Size, LeastAlign, true, CALLER) : nullptr;
  return Block ? Block : NextCalloc(Count, Each);
}

void *memalign(std::size_t Align, std::size_t Size) noexcept {
  void *Block = allocate(Size, Align, false, CALLER);
  return Block ? Block : NextMemalign(Align, Size);
}

void *aligned_alloc(std::size_t Align, std::size_t Size) noexcept {
  void *Block = allocate(Size, Align, false, CALLER);
  return Block ? Block : NextAlignedAlloc(Align, Size);
}

int posix_memalign(void **Result, std::size_t Align, std::size_t Size) noexcept {
  void *Block = Align >= sizeof(void *) ? allocate(Size, Align, false, CALLER) : nullptr;
  return Block ? (*Result = Block, 0) : NextPosixMemalign(Result, Align, Size);
}

void *realloc(void *Block, std::size_t Size) noexcept { return reallocate(Block, Size, CALLER); }

void free(void *Block) noexcept { release(Block, CALLER); }

std::size_t malloc_usable_size(void *Block) noexcept {
  Range Found;
  return findLive(Address(Block), Found) ? Found.End - Found.Begin : NextUsableSize(Block);
}

} // extern "C"

// libstdc++'s would do, but all that they allocate would seem to come from one call site.
void *operator new(std::size_t Size) { return allocateOrThrow(Size, CALLER); }
void *operator new[](std::size_t Size) { return allocateOrThrow(Size, CALLER); }
void operator delete(void *Block) noexcept { release(Block, CALLER); }
void operator delete[](void *Block) noexcept { release(Block, CALLER); }
void operator delete(void *Block, std::size_t) noexcept { release(Block, CALLER); }
void operator delete[](void *Block, std::size_t) noexcept { release(Block, CALLER); }

#pragma GCC visibility pop
