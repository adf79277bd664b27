// What pointers.cpp needs in order to read the memory of a process that it knows little about.

#ifndef LIVECXX_SCANNING_H
#define LIVECXX_SCANNING_H

#include "runtime.h"

#include <memory_resource>
#include <span>
#include <sys/types.h>
#include <vector>

#pragma GCC visibility push(hidden)

namespace livecxx {

struct Bytes {
  std::uintptr_t Begin = 0, End = 0;

  bool holds(std::uintptr_t At) const { return At >= Begin && At < End; }
  explicit operator bool() const { return End; }
};

/// Memory for a search, straight from the kernel: a paused thread may hold the allocator's lock.
class ScratchMemory : public std::pmr::memory_resource {
  void *do_allocate(std::size_t Size, std::size_t) override;
  void do_deallocate(void *Start, std::size_t Size, std::size_t) override;
  bool do_is_equal(const memory_resource &) const noexcept override { return true; }
};

// blocks.cpp

/// Says which addresses are in heap blocks. Nothing may be freed while one of these is in use.
class BlockFinder {
public:
  explicit BlockFinder(std::pmr::memory_resource &Scratch) : Mappings(&Scratch) {}

  /// The live block that `At` points into, or just past the end of; empty if there is none.
  Bytes blockAt(std::uintptr_t At);
  /// The readable and writable memory around `At`: its block if that is of the cells' allocator,
  /// or else its mapping. Empty if there is none.
  Bytes mappingAt(std::uintptr_t At);

  /// Whether the C library's blocks count, where the allocator of cells is there too.
  bool IncludesGlibc = true;

private:
  Bytes glibcBlockAt(std::uintptr_t At);

  std::pmr::vector<Bytes> Mappings;
};

// pausing.cpp

/// While one of these lives, every other thread stands still with its registers on its stack.
class PausedThreads {
public:
  /// `Spared` are the ids of threads that go on.
  PausedThreads(std::span<const pid_t> Spared, BlockFinder &Memory,
                std::pmr::memory_resource &Scratch);
  ~PausedThreads();

  /// The part of each one's stack that is in use.
  std::pmr::vector<Bytes> Stacks;
  /// False if a thread could not be paused, so that nothing is known of what it uses.
  bool IsComplete = true;
};

} // namespace livecxx

#pragma GCC visibility pop

#endif
