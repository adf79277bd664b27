// What the files of the allocator share. It is loaded before libstdc++, and links nothing of that.

#ifndef LIVECXX_HEAP_INTERNAL_H
#define LIVECXX_HEAP_INTERNAL_H

#include "heap.h"

#include <algorithm>
#include <emmintrin.h>
#include <new>
#include <utility>

#pragma GCC visibility push(hidden)

namespace livecxx::heap {

constexpr std::size_t Page = 4096;
constexpr std::size_t LeastAlign = alignof(std::max_align_t);
/// A larger block has a mapping of its own.
constexpr std::size_t LargestPooled = 512 << 10;
/// How much is painted on each side of a block, where there is room, and of one that is freed.
constexpr std::size_t Margin = 64, PaintedWhenFreed = 256;

constexpr Address roundUp(Address N, std::size_t Unit) { return (N + Unit - 1) & -Unit; }
inline void *pointer(Address At) { return reinterpret_cast<void *>(At); }

/// Painted bytes.
struct Stripe {
  Address Begin, End;

  void paint() const {
    if (End - Begin < Step)
      return void(std::fill(bytes(Begin), bytes(End), Paint));
#pragma clang loop unroll(disable)
    for (Address At = Begin; At < End - Step; At += Step) {
      _mm_storeu_si128(vector(At), _mm_set1_epi8(Paint));
      asm(""); // A call of memset() would take longer than the few stores.
    }
    _mm_storeu_si128(vector(End - Step), _mm_set1_epi8(Paint));
  }

  /// The first byte that has been overwritten, or 0.
  Address damage() const {
    if (End - Begin >= Step) [[likely]] {
      __m128i Same = matches(End - Step);
#pragma clang loop unroll(disable)
      for (Address At = Begin; At < End - Step; At += Step)
        Same &= matches(At);
      if (_mm_movemask_epi8(Same) == 0xFFFF) [[likely]]
        return 0;
    }
    for (Address At = Begin; At < End; ++At)
      if (*bytes(At) != Paint)
        return At;
    return 0;
  }

private:
  static constexpr std::size_t Step = sizeof(__m128i);
  static unsigned char *bytes(Address At) { return static_cast<unsigned char *>(pointer(At)); }
  static __m128i_u *vector(Address At) { return static_cast<__m128i_u *>(pointer(At)); }
  static __m128i matches(Address At) {
    return _mm_cmpeq_epi8(_mm_loadu_si128(vector(At)), _mm_set1_epi8(Paint));
  }
};

/// The margins of a block that lies on pages of its own, which end at `End`.
struct Margins {
  Margins(const Block &Of, Address Begin, Address End)
      : Before{std::max(Begin, Of.Start - Margin), Of.Start},
        After{Of.Start + Of.Size, std::min(End, Of.Start + Of.Size + Margin)} {}

  void paint() const { Before.paint(), After.paint(); }
  Address damage() const { return After.damage() ? After.damage() : Before.damage(); }

  Stripe Before, After;
};

// regions.cpp

/// The one lock. Only blocks of the pool are allocated and freed without it.
struct Locked {
  Locked();
  ~Locked();
  Locked(const Locked &) = delete;
};
void holdLockAcrossForks();

/// Whole granules of address space. So an address says whose it is, with no header to trust.
struct Region {
  static constexpr unsigned GranuleBits = 22, LeafBits = 12, AddressBits = 47;
  static constexpr std::size_t Granule = std::size_t(1) << GranuleBits;

  MappingKind Kind;
  Address Begin, End;
  Region *Previous, *Next;

  /// Reserves at least `Size` bytes, all inaccessible.
  bool reserve(MappingKind As, std::size_t Size);
  void release();

  static Region *of(Address At) {
    Region **Leaf = At >> AddressBits ? nullptr : Leaves[At >> (GranuleBits + LeafBits)];
    return Leaf ? Leaf[(At >> GranuleBits) % (1 << LeafBits)] : nullptr;
  }

  static inline Region *First;

private:
  bool enter(Region *Owner) const;
  static inline Region **Leaves[1 << (AddressBits - GranuleBits - LeafBits)];
};

bool openPages(Address Begin, Address End);
/// Makes pages inaccessible, and gives their memory back.
void closePages(Address Begin, Address End);

/// Zeroed memory for records, or null.
void *mapRecords(std::size_t Size);
void unmapRecords(void *Records);
void *carveRecord(std::size_t Size);

/// Records of one type. Their memory is never unmapped, so a thread without the lock may read it.
template <class T> class Recycler {
public:
  T *take() {
    void *Room =
        Spare ? std::exchange(Spare, *static_cast<void **>(Spare)) : carveRecord(sizeof(T));
    return Room ? new (Room) T{} : nullptr;
  }
  void give(T *Record) { Spare = new (Record) void *(Spare); }

private:
  void *Spare = nullptr;
};

// guard_pages.cpp

/// A region whose pages fault, except those that are open. It needs the lock to be held.
class GuardedRegion : public Region {
public:
  bool reserve();
  /// The pages read as zeros.
  bool open(Address From, Address To);
  /// Takes just what was opened in one call.
  void close(Address From, Address To);

private:
  /// What one page table maps.
  static constexpr std::size_t Span = 512 * Page;

  struct Table {
    /// How many open ranges lie in it.
    std::uint16_t Ranges;
    bool IsMarked;
  };

  Table &tableAt(Address At) { return Tables[(At - Begin) / Span]; }
  void dropIfIdle(Address At);

  Table Tables[GuardedPages * Page / Span];
  /// The start of the table that was last opened in, where the next range will probably lie.
  Address Current;
  bool HasMarkers;
};

// entry.cpp

/// A place in the code that allocates or frees.
struct Site {
  Address Call;
  /// How many blocks it has asked to have guarded in cell number `Cell`, and how many are live.
  std::uint32_t Cell;
  std::uint16_t Asked, Live;
};
constexpr std::size_t MostSites = 1 << 13;
extern Site Sites[MostSites];

Trace traceFrom(const Site &Caller);
[[noreturn]] void fail(Misuse What, Address At);

// Each place for blocks has the same functions. `allocate` gives 0 if it cannot. `resize` gives
// where the block now is, or 0 if it must be copied. The last three need the lock to be held.

namespace guarded {
Address start(Extent *Extents);
/// Whether the budgets allow `Caller` another block.
bool isDue(Site &Caller, std::size_t Size, std::uint32_t Cell);
Address allocate(std::size_t Size, std::size_t Align, Site *Caller);
void free(Address At, const Site &Caller);
Block blockNear(Address At);
void beginCell();
Address damage();
void repaint();
} // namespace guarded

namespace pooled {
void start();
Address allocate(std::size_t Size, std::size_t Align, const Site &Caller);
Address resize(Region &In, Address At, std::size_t Size);
void free(Region &In, Address At, const Site &Caller);
Range liveExtent(const Region &In, Address At);
Block blockNear(const Region &In, Address At);
void trim();
Address damage();
void repaint();
} // namespace pooled

namespace large {
Address allocate(std::size_t Size, std::size_t Align, bool Zeroed, const Site *Caller);
Address resize(Region &In, Address At, std::size_t Size, const Site &Caller);
void free(Region &In, Address At, const Site &Caller);
Block blockNear(const Region &In);
std::size_t accessibleSize(const Region &In);
void trim();
Address damage();
void repaint();
} // namespace large

} // namespace livecxx::heap

#pragma GCC visibility pop

#endif
