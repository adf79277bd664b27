#include "Server/Heap.h"

#include <bit>
#include <cerrno>
#include <cstring>
#include <malloc.h>
#include <sys/mman.h>

namespace livecxx::heap {
namespace {

constexpr size_t Page = 4096;
/// A span holds small blocks of one size class, or is part of one large block.
constexpr size_t Span = 64 << 10, LargestSmall = Span / 4, MostBytes = size_t(1) << 36;
/// What a fork adds to the heap is a new mapping for good, and each slows every later fork.
constexpr size_t Extension = 64 << 20;
/// Only a cell with heavy templates adds this much before the heap is sealed again. It then gets
/// huge pages, since faults on small ones would take a tenth of its time.
constexpr size_t HeavyGrowth = 32 << 20;
/// A freed block of this size gives its pages back.
constexpr size_t LeastReleased = 256 << 10;

// The sizes are the multiples of 16 up to 256, and then four in each doubling.
constexpr unsigned LinearClasses = 16;

constexpr unsigned classOf(size_t Size) {
  const size_t Last = Size - (Size != 0);
  if (Last < 16 * LinearClasses)
    return Last / 16;
  const unsigned Shift = std::bit_width(Last) - 3;
  return LinearClasses + 4 * (Shift - 6) + (Last >> Shift) % 4;
}

constexpr size_t sizeOf(unsigned Class) {
  if (Class < LinearClasses)
    return 16 * (Class + 1);
  return size_t(5 + Class % 4) << (6 + (Class - LinearClasses) / 4);
}

static_assert(sizeOf(classOf(257)) == 320 && sizeOf(classOf(Span)) == Span);

struct SizeClass {
  /// Each free block holds the address of the next.
  void *Free;
  /// The part of its newest span that was never used.
  char *Next, *End;
} Classes[classOf(MostBytes) + 1];

/// The heap lies far from where Linux puts programs and mappings, so that it has room to grow.
/// Reserving that room instead would count against `ulimit -v`.
constexpr uintptr_t Begin = uintptr_t(1) << 44;
/// [Begin, Sealed) is sealed, [Begin, Top) is handed out, and [Begin, End) is mapped.
uintptr_t Sealed = Begin, Top = Begin, End = Begin;
uint8_t ClassOfSpan[MostBytes / Span];

uintptr_t addressOf(void *Block) { return reinterpret_cast<uintptr_t>(Block); }
uint8_t &classAt(uintptr_t Address) { return ClassOfSpan[(Address - Begin) / Span]; }

bool extend(size_t Size) {
  void *Mapped = mmap(reinterpret_cast<void *>(End), Size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (addressOf(Mapped) != End)
    return false;
  if (Top - Sealed >= HeavyGrowth)
    madvise(Mapped, Size, MADV_HUGEPAGE);
  End += Size;
  return true;
}

char *takeSpans(unsigned Class) {
  const uintptr_t NewTop = Top + llvm::alignTo(sizeOf(Class), Span);
  if (NewTop - Begin > MostBytes ||
      (NewTop > End && !extend(llvm::alignTo(NewTop - End, Extension))))
    return nullptr;
  classAt(Top) = Class;
  return reinterpret_cast<char *>(std::exchange(Top, NewTop));
}

void *refuse() {
  errno = ENOMEM;
  return nullptr;
}

[[gnu::noinline]] void *allocateInNewSpan(unsigned Class) {
  char *Block = takeSpans(Class);
  if (!Block)
    return refuse();
  if (const size_t Size = sizeOf(Class); Size <= LargestSmall) {
    Classes[Class].Next = Block + Size;
    Classes[Class].End = Block + Span - Span % Size;
  }
  return Block;
}

void *allocate(size_t Size) {
  if (Size > MostBytes)
    return refuse();
  const unsigned Class = classOf(Size);
  SizeClass &From = Classes[Class];
  if (From.Free)
    return std::exchange(From.Free, *static_cast<void **>(From.Free));
  if (From.Next != From.End)
    return std::exchange(From.Next, From.Next + sizeOf(Class));
  return allocateInNewSpan(Class);
}

/// A block whose size is a power of two is aligned to that size, up to a span's.
void *allocateAligned(size_t Size, size_t Align) {
  if (Align <= alignof(max_align_t))
    return allocate(Size);
  if (Align > Span || Size > MostBytes)
    return refuse();
  return allocate(std::bit_ceil(std::max(Size, Align)));
}

void release(void *Block) {
  if (!Block)
    return;
  const unsigned Class = classAt(addressOf(Block));
  if (Class >= classOf(LeastReleased))
    madvise(Block, sizeOf(Class), MADV_DONTNEED);
  else if (Class < classOf(Page) && addressOf(Block) < Sealed)
    return;
  *static_cast<void **>(Block) = std::exchange(Classes[Class].Free, Block);
}

} // namespace

llvm::AddressRange extent() { return {Begin, Top}; }

void seal() {
  Sealed = Top;
  for (unsigned Class = 0; Class < classOf(Page); ++Class)
    Classes[Class].Free = nullptr;
}

} // namespace livecxx::heap

using namespace livecxx::heap;

extern "C" {

void *malloc(size_t Size) noexcept { return allocate(Size); }
void free(void *Block) noexcept { release(Block); }
size_t malloc_usable_size(void *Block) noexcept {
  return Block ? sizeOf(classAt(addressOf(Block))) : 0;
}
void *memalign(size_t Align, size_t Size) noexcept { return allocateAligned(Size, Align); }
void *aligned_alloc(size_t Align, size_t Size) noexcept { return allocateAligned(Size, Align); }

int posix_memalign(void **Result, size_t Align, size_t Size) noexcept {
  return (*Result = allocateAligned(Size, Align)) ? 0 : ENOMEM;
}

void *calloc(size_t Count, size_t Each) noexcept {
  size_t Size;
  void *Block = __builtin_mul_overflow(Count, Each, &Size) ? refuse() : allocate(Size);
  return Block ? std::memset(Block, 0, Size) : nullptr;
}

void *realloc(void *Old, size_t Size) noexcept {
  const size_t Room = malloc_usable_size(Old);
  if (Old && Size <= Room)
    return Old;
  void *New = allocate(Size);
  if (New && Old) {
    std::memcpy(New, Old, Room);
    release(Old);
  }
  return New;
}

} // extern "C"
