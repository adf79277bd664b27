// With all checks: the blocks that `main` allocated, did not free, and left nothing pointing to.
//
// LeakSanitizer would need ptrace, and would take most of the executor's Python for leaks. So this
// notes the blocks that are allocated while `main` runs, and then searches memory for them as a
// conservative collector does.

#include "checks.h"
#include "program.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <link.h>
#include <map>
#include <mutex>
#include <pthread.h>
#include <sanitizer/allocator_interface.h>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#pragma weak __sanitizer_get_allocated_begin
#pragma weak __sanitizer_get_allocated_size
#pragma weak __sanitizer_install_malloc_and_free_hooks

using namespace livecxx;

namespace {

constexpr std::size_t MostPlaces = 200;
/// More than glibc's descriptor of a thread, which holds the values of its keys.
constexpr std::size_t ThreadDescriptor = 2304;

std::atomic<bool> IsWatching;
std::mutex Lock;
/// The size of each, by its address inverted, so that the search does not find it here.
auto &Unfreed = *new std::unordered_map<Address, std::size_t>;
/// The thread that holds the lock, and whose own allocations are therefore not noted.
std::atomic<pthread_t> Noter;

void lock() {
  Lock.lock();
  Noter = pthread_self();
}

void unlock() {
  Noter = pthread_t();
  Lock.unlock();
}

template <class F> void note(F Change) {
  if (!IsWatching || Noter == pthread_self())
    return;
  lock();
  Change();
  unlock();
}

void onAllocate(const volatile void *Block, std::size_t Size) {
  if (!sanitizer::runsOwnCode())
    note([&] { Unfreed[~Address(Block)] = Size; });
}

void onFree(const volatile void *Block) {
  note([&] { Unfreed.erase(~Address(Block)); });
}

/// Takes all that can be reached out of `Unfreed`.
class Search {
public:
  void from(Address Begin, std::size_t Size) {
    Work.emplace_back(Begin, Size);
    while (!Work.empty() && !Unfreed.empty()) {
      auto [Start, Length] = Work.back();
      Work.pop_back();
      for (Address At = (Start + 7) & -8; At + 8 <= Start + Length; At += 8)
        follow(*reinterpret_cast<const char *const *>(At));
    }
  }

private:
  void follow(const char *Pointer) {
    // The sanitizer maps its blocks high, so most numbers are soon seen to be no pointers.
    if (Address(Pointer) >> 40 == 0 || Address(Pointer) >> 47)
      return;
    const void *Block = __sanitizer_get_allocated_begin(Pointer);
    if (Block && Seen.insert(Address(Block)).second) {
      Unfreed.erase(~Address(Block));
      Work.emplace_back(Address(Block), __sanitizer_get_allocated_size(Block));
    }
  }

  std::vector<std::pair<Address, std::size_t>> Work;
  std::unordered_set<Address> Seen;
};

void dropReachable() {
  Search Reach;
  forEachVariable([&](Address Start, std::size_t Size) { Reach.from(Start, Size); });
  Reach.from(Address(pthread_self()), ThreadDescriptor);
  auto FromLibrary = [](dl_phdr_info *Library, std::size_t, void *Context) {
    auto &Reach = *static_cast<Search *>(Context);
    if (std::strstr(Library->dlpi_name, "libclang_rt.asan"))
      return 0;
    for (int Index = 0; Index < Library->dlpi_phnum; ++Index) {
      const ElfW(Phdr) &Segment = Library->dlpi_phdr[Index];
      if (Segment.p_type == PT_LOAD && Segment.p_flags & PF_W)
        Reach.from(Library->dlpi_addr + Segment.p_vaddr, Segment.p_memsz);
      else if (Segment.p_type == PT_TLS && Library->dlpi_tls_data)
        Reach.from(Address(Library->dlpi_tls_data), Segment.p_memsz);
    }
    return 0;
  };
  dl_iterate_phdr(FromLibrary, &Reach);
}

void describeLeaks(Report &Out) {
  struct Total {
    heap::Trace Calls;
    std::size_t Blocks, Bytes;
  };
  std::map<std::string, Total> ByTrace;
  for (auto [Inverted, Size] : Unfreed) {
    heap::Trace Calls = sanitizer::allocationOf(~Inverted);
    Total &Sum = ByTrace[{reinterpret_cast<char *>(&Calls), sizeof Calls}];
    Sum = {Calls, Sum.Blocks + 1, Sum.Bytes + Size};
  }
  std::size_t Number = 0;
  for (const auto &[Key, Sum] : ByTrace) {
    std::string Name = "leak-" + std::to_string(Number);
    Out.add(Name + "-blocks", Sum.Blocks);
    Out.add(Name + "-bytes", Sum.Bytes);
    addTrace(Out, Name + "-calls", Sum.Calls);
    if (++Number == MostPlaces)
      break;
  }
  Out.add("places", Number);
}

} // namespace

void livecxx::stopWatchingForLeaks() { IsWatching = false; }

void livecxx::watchForLeaks() {
  if (!sanitizer::isLoaded())
    return;
  [[maybe_unused]] static int Installed = [] {
    pthread_atfork(lock, unlock, unlock);
    return __sanitizer_install_malloc_and_free_hooks(onAllocate, onFree);
  }();
  IsWatching = true;
  note([] { Unfreed.clear(); });
}

void livecxx::reportLeaks() {
  if (!IsWatching.exchange(false))
    return;
  OwnCode Scope;
  std::lock_guard Guard(Lock);
  // A thread that runs on may hold any block on its stack.
  if (!Unfreed.empty() && ask(Question::Threads).empty())
    if (dropReachable(); !Unfreed.empty())
      warn("leak", [](Report &Out) { describeLeaks(Out); });
  Unfreed.clear();
}
