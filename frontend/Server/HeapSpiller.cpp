#include "Server/HeapSpiller.h"

#include "Server/Heap.h"

#include "llvm/ADT/ScopeExit.h"

#include <fcntl.h>
#include <fstream>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

namespace livecxx {
namespace {

constexpr size_t Page = 4096;
/// Each chunk has a file of its own that is never written again, since snapshots may share it.
constexpr size_t ChunkPages = 1024, ChunkBytes = ChunkPages * Page;
/// Writing a chunk to free fewer pages than this would be mostly wasted work.
constexpr unsigned LeastDirtyPages = ChunkPages / 16;

/// An entry of /proc/self/pagemap.
struct PageState {
  uint64_t Bits;

  bool isPresent() const { return Bits >> 63 & 1; }
  bool isSwapped() const { return Bits >> 62 & 1; }
  bool isOfFile() const { return Bits >> 61 & 1; }
  /// Whether no file has its contents.
  bool isDirty() const { return (isPresent() || isSwapped()) && !isOfFile(); }
};

/// Calls `Visit` with each whole chunk and the state of its pages. `Visit` must not change the
/// heap, since the change could be lost.
void forEachChunk(llvm::function_ref<void(char *, llvm::ArrayRef<PageState>)> Visit) {
  const int Pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  llvm::scope_exit Close([&] { close(Pagemap); });
  const llvm::AddressRange Heap = heap::extent();
  PageState Pages[ChunkPages];
  for (uintptr_t At = Heap.start(); At + ChunkBytes <= Heap.end(); At += ChunkBytes)
    if (pread(Pagemap, Pages, sizeof Pages, At / Page * sizeof *Pages) == sizeof Pages)
      Visit(reinterpret_cast<char *>(At), Pages);
}

void spill(char *Chunk, const SpillPolicy &Policy) {
  const int File = open(Policy.Folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  llvm::scope_exit Close([&] { close(File); });
  struct statvfs Disk;
  if (!fstatvfs(File, &Disk) && Disk.f_bavail * Disk.f_frsize >= Policy.Reserve &&
      write(File, Chunk, ChunkBytes) == ChunkBytes)
    mmap(Chunk, ChunkBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, File, 0);
}

/// Clang's hash tables lead to old nodes at random, and Linux maps many pages around each.
void unmapCleanPages(char *Chunk, llvm::ArrayRef<PageState> Pages) {
  for (llvm::ArrayRef<PageState> Rest = Pages; !Rest.empty();) {
    const auto Clean = Rest.take_until(std::mem_fn(&PageState::isDirty));
    if (llvm::any_of(Clean, std::mem_fn(&PageState::isPresent)))
      madvise(Chunk + (Clean.data() - Pages.data()) * Page, Clean.size() * Page, MADV_DONTNEED);
    Rest = Rest.drop_front(Clean.size()).drop_while(std::mem_fn(&PageState::isDirty));
  }
}

} // namespace

HeapSpiller::Residency HeapSpiller::measure() {
  uint64_t Mapped = 0, Resident = 0, OfFiles = 0;
  std::ifstream("/proc/self/statm") >> Mapped >> Resident >> OfFiles;
  return {(Resident - OfFiles) * Page, OfFiles * Page};
}

void HeapSpiller::spillIfDue(const SpillPolicy &Policy) {
  const Residency Now = measure();
  Settled = {std::min(Settled.Dirty, Now.Dirty), std::min(Settled.Clean, Now.Clean)};
  // Each pass may rewrite much of the heap, so they get rarer as it grows.
  const uint64_t Allowance = std::max(Policy.Growth, heap::extent().size() / 32);
  if (Now.Dirty >= Settled.Dirty + Allowance) {
    heap::seal();
    forEachChunk([&](char *Chunk, llvm::ArrayRef<PageState> Pages) {
      if (llvm::count_if(Pages, std::mem_fn(&PageState::isDirty)) >= LeastDirtyPages)
        spill(Chunk, Policy);
    });
    Settled.Dirty = measure().Dirty;
  }
  if (Now.Clean >= Settled.Clean + Policy.Growth) {
    forEachChunk(unmapCleanPages);
    Settled.Clean = measure().Clean;
  }
}

} // namespace livecxx
