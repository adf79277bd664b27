// Catching a write past the end of a heap block in the cell that made it.
//
// glibc notices only when it next uses the damaged block. That may be many cells later, when every
// checkpoint has the damage too. So after each cell the blocks are followed from size to size,
// which must lead to the end of the heap.

#include "runtime.h"

#include <cstdlib>
#include <malloc.h>
#include <unistd.h>

using namespace livecxx;

namespace {

/// About half a millisecond's walk. What lies beyond is not checked.
constexpr int MostBlocks = 40'000;

struct Block {
  std::size_t SizeOfFreePrevious;
  std::size_t SizeAndFlags;

  static constexpr std::size_t PreviousInUse = 1;
};

const char *FirstBlock;

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations" // mallinfo2 needs glibc 2.33.
bool isLastBlock(std::size_t Size) { return unsigned(mallinfo().keepcost) == unsigned(Size); }
#pragma clang diagnostic pop

bool isSound() {
  const char *End = static_cast<char *>(sbrk(0));
  const char *Next = FirstBlock;
  std::size_t Size = 0;
  for (int Count = 0; Count < MostBlocks && Next + sizeof(Block) <= End; ++Count) {
    const Block &This = *reinterpret_cast<const Block *>(Next);
    std::size_t Previous = Size;
    Size = This.SizeAndFlags & ~Block::PreviousInUse;
    bool Fits = Size && Size % sizeof(Block) == 0 && Size <= std::size_t(End - Next);
    bool Follows = !Count || This.SizeAndFlags != Size || This.SizeOfFreePrevious == Previous;
    // Memory that a cell took by sbrk() lies past the last block, or past a fence.
    if (!Fits || !Follows)
      return Count && isLastBlock(Previous);
    // A fence is two empty blocks. What comes before it may be free or in use.
    if (Size == sizeof(Block) && Next + 2 * Size <= End &&
        (&This)[1].SizeAndFlags == (Size | Block::PreviousInUse))
      return true;
    Next += Size;
  }
  return true;
}

} // namespace

void livecxx::fenceHeap() {
  // Use up the gaps among Python's and LLVM's blocks, so that those of cells all come after them.
  auto *Fence = static_cast<char *>(std::malloc(1 << 16));
  if (!Fence || Fence >= sbrk(0))
    return; // This is not glibc's allocator.
  for (std::size_t Size = 1 << 15; Size; Size = Size > 1024 ? Size / 2 : Size - 16) {
    void *volatile Taken;
    do
      Taken = std::malloc(Size);
    while (Taken && Taken < Fence);
    std::free(Taken);
  }
  FirstBlock = Fence - sizeof(Block);
}

/// Gives whether the heap is as it should be, so far as can be told. No other thread may be
/// running.
LIVECXX_EXPORT bool livecxx_is_heap_sound() { return !FirstBlock || isSound(); }
