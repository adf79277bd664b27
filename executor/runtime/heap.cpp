// What the runtime knows of the cells' memory: it starts their allocator (../allocator/heap.h),
// reports what that finds, and says what lies at an address.

#include "checks.h"

#include <charconv>
#include <link.h>
#include <map>
#include <sys/mman.h>
#include <unwind.h>
#include <utility>

using namespace livecxx;
using heap::Block;
using heap::State;

/// Generated code reads this: see frontend/CodeGen/PointerChecks.cpp. The last extent is never set,
/// and stands for every address outside the region.
extern "C" {
[[gnu::visibility("default")]] struct {
  Address Begin;
  heap::Extent Pages[heap::GuardedPages + 1];
} __livecxx_guarded;
}

namespace {

/// Whether this process is an executor that was started with the allocator preloaded.
bool HasAllocator;
heap::Range RuntimeCode;
/// A stray write that was found while the cell ran on.
Address Damage;

/// Shared with every checkpoint. Damage that no cell's end could see may be in those too, and would
/// then fail each cell from now on.
bool *WasDamaged;

struct Variable {
  std::size_t Size;
  std::string Symbol;
};
auto &Variables = *new std::map<Address, Variable>;

heap::Range codeAround(const void *Function) {
  heap::Range Found{Address(Function), 0};
  auto Visit = [](dl_phdr_info *Library, std::size_t, void *Result) -> int {
    auto &Found = *static_cast<heap::Range *>(Result);
    for (int Index = 0; Index < Library->dlpi_phnum; ++Index) {
      const ElfW(Phdr) &Segment = Library->dlpi_phdr[Index];
      Address Begin = Library->dlpi_addr + Segment.p_vaddr;
      if (heap::Range Each{Begin, Begin + Segment.p_memsz}; Each.holds(Found.Begin))
        return Found = Each, true;
    }
    return false;
  };
  dl_iterate_phdr(Visit, &Found);
  return Found;
}

void addCallers(heap::Trace &Trace) {
  struct Walk {
    heap::Trace &Trace;
    std::size_t Count = 0;
  } State{Trace};
  auto Visit = [](_Unwind_Context *Context, void *State) {
    auto &[Trace, Count] = *static_cast<Walk *>(State);
    Address Call = _Unwind_GetIP(Context) - 1;
    if (!Count) {
      Count = Call == Trace.Calls[0];
      return _URC_NO_REASON;
    }
    // Beyond the runtime there is only the executor.
    if (Count == std::size(Trace.Calls) || !(Call + 1) || RuntimeCode.holds(Call))
      return _URC_END_OF_STACK;
    Trace.Calls[Count++] = Call;
    return _URC_NO_REASON;
  };
  _Unwind_Backtrace(Visit, &State);
}

[[noreturn]] void reportMisuse(heap::Misuse What, Address At) {
  bool IsWrite = What == heap::Misuse::StrayWrite;
  if (IsWrite && WasDamaged)
    *WasDamaged = true;
  failCheck(IsWrite ? "stray-write" : "free", [&](Report &Out) { Out.addMemory(At); });
}

} // namespace

void livecxx::startHeap() {
  if (sanitizer::isLoaded())
    return sanitizer::start();
  if (!(HasAllocator = heap::start))
    return;
  void *Shared = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  WasDamaged = Shared == MAP_FAILED ? nullptr : static_cast<bool *>(Shared);
  RuntimeCode = codeAround(reinterpret_cast<void *>(addCallers));
  heap::Range Unwinder = codeAround(reinterpret_cast<void *>(_Unwind_Backtrace));
  heap::setOwnCode(true);
  __livecxx_guarded.Begin =
      heap::start({addCallers, reportMisuse, RuntimeCode, Unwinder}, __livecxx_guarded.Pages);
}

bool livecxx::setOwnCode(bool IsOwn) {
  return HasAllocator ? heap::setOwnCode(IsOwn) : sanitizer::setOwnCode(IsOwn);
}

Block livecxx::blockNear(Address At) {
  if (HasAllocator)
    return heap::blockNear(At);
  if (!sanitizer::isLoaded())
    return {};
  if (Block Found = sanitizer::blockNear(At); Found.Is != State::Unused)
    return Found;
  constexpr std::size_t Before = 16, After = 4096;
  auto Next = Variables.upper_bound(At + Before);
  if (Next == Variables.begin())
    return {};
  auto &[Start, Nearest] = *--Next;
  return At < Start + Nearest.Size + After ? Block{State::Variable, Start, Nearest.Size} : Block{};
}

void livecxx::forEachVariable(const std::function<void(Address, std::size_t)> &Visit) {
  for (const auto &[Start, Each] : Variables)
    Visit(Start, Each.Size);
}

void livecxx::addTrace(Report &Out, std::string_view Key, const heap::Trace &Trace) {
  char Line[sizeof Trace * 3], *End = Line;
  for (Address Call : Trace.Calls)
    if (Call)
      *(End = std::to_chars(End, std::end(Line), Call).ptr)++ = ' ';
  Out.add(Key, {Line, End});
}

void Report::addMemory(std::uintptr_t At) {
  add("address", At);
  Block Near = blockNear(At);
  if (Near.Is == State::Unused)
    return;
  add("block", std::int64_t(Near.Is));
  add("start", Near.Start);
  add("size", Near.Size);
  addTrace(*this, "allocated", Near.Allocated);
  if (Near.Is == State::Freed)
    addTrace(*this, "freed", Near.Freed);
  if (auto Found = Variables.find(Near.Start); Found != Variables.end())
    add("variable", Found->second.Symbol);
}

LIVECXX_EXPORT void livecxx_heap_begin_cell(bool Checked) {
  if (sanitizer::isLoaded() && isOwnProcess())
    sanitizer::beginCell();
  if (!HasAllocator)
    return;
  if (WasDamaged && std::exchange(*WasDamaged, false))
    heap::repaint();
  heap::beginCell(Checked);
}

/// Look for stray writes. `IsShared` is as for heap::endCell(), so do it before any other fork too.
LIVECXX_EXPORT void livecxx_heap_inspect(bool IsShared) {
  if (HasAllocator && !Damage)
    Damage = heap::endCell(IsShared);
}

/// End the process if a stray write has been found.
LIVECXX_EXPORT void livecxx_heap_report() {
  if (Damage)
    reportMisuse(heap::Misuse::StrayWrite, Damage);
}

LIVECXX_EXPORT void livecxx_block_near(Address At, Block *Result) {
  const bool IsDead = sanitizer::isLoaded() && sanitizer::isDeadLocal(At);
  *Result = IsDead ? Block{State::DeadLocal, At} : blockNear(At);
}

/// Zeroed room for a variable, where an overrun is caught. Gives 0 if there is none to be had.
LIVECXX_EXPORT Address livecxx_place_variable(const char *Symbol, std::size_t Size,
                                              std::size_t Align, bool OnOwnPages) {
  Address Start = HasAllocator ? heap::placeVariable(Size, Align)
                  : sanitizer::isLoaded() && isOwnProcess()
                      ? sanitizer::placeVariable(Size, Align, OnOwnPages)
                      : 0;
  if (Start)
    Variables[Start] = {Size, Symbol};
  return Start;
}

struct Mapping {
  Address Start;
  std::size_t Size;
  heap::MappingKind Kind;
};

/// Lists up to `Room` of the allocator's mappings, and gives how many it has.
LIVECXX_EXPORT std::size_t livecxx_heap_mappings(Mapping *Into, std::size_t Room) {
  struct List {
    Mapping *Into;
    std::size_t Room, Count = 0;
  } All{Into, Room};
  auto Add = [](heap::MappingKind Kind, Address Start, std::size_t Size, void *Context) {
    auto &All = *static_cast<List *>(Context);
    if (All.Count++ < All.Room)
      All.Into[All.Count - 1] = {Start, Size, Kind};
  };
  if (HasAllocator) {
    Add(heap::MappingKind::Records, Address(&__livecxx_guarded), sizeof __livecxx_guarded, &All);
    heap::forEachMapping(Add, &All);
  }
  return All.Count;
}
