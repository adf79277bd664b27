// AddressSanitizer's runtime, where the executor was started with it: its findings become reports
// like any other, and its dump is never shown.

#include "checks.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

#pragma weak __asan_address_is_poisoned
#pragma weak __asan_get_alloc_stack
#pragma weak __asan_get_free_stack
#pragma weak __asan_get_report_access_size
#pragma weak __asan_get_report_access_type
#pragma weak __asan_get_report_address
#pragma weak __asan_get_report_description
#pragma weak __asan_locate_address
#pragma weak __asan_poison_memory_region
#pragma weak __asan_set_error_report_callback
#pragma weak __asan_unpoison_memory_region
#pragma weak __sanitizer_annotate_contiguous_container
#pragma weak __sanitizer_set_report_fd

using namespace livecxx;

namespace {

constexpr std::size_t Page = 4096, Margin = 64, VariablesAtOnce = 1 << 20;
/// No descriptor is this high, so all that is written to it is dropped.
constexpr std::uintptr_t Nowhere = 1 << 30;

bool MayMismatch;
/// Not a `thread_local`: its first use allocates, and so would call the hooks that ask for it.
std::optional<pthread_key_t> OwnCodeKey;

constexpr Address roundUp(Address N, std::size_t Unit) { return (N + Unit - 1) & -Unit; }

/// The unused capacity of each vector is poisoned, which catches an iterator at or past its end.
struct Vectors {
  std::mutex Lock;
  std::map<const void *, std::size_t> Capacities;
  bool AreTracked = true;
} &Vectors = *new struct Vectors;

void onError(const char *Dump) {
  std::string_view Kind = __asan_get_report_description();
  bool IsMismatch = Kind.ends_with("-mismatch");
  // Errors outside instrumented code are not fatal by themselves: see the kernel's options.
  if (sanitizer::runsOwnCode() || (IsMismatch && MayMismatch))
    return;
  failCheck("sanitizer", [&](Report &Out) {
    Out.add("kind", Kind);
    Out.add("write", __asan_get_report_access_type());
    Out.add("length", __asan_get_report_access_size());
    if (const char *Pair = IsMismatch ? std::strstr(Dump, "-mismatch (") : nullptr)
      Out.add("pair", {std::strchr(Pair, '(') + 1, std::strchr(Pair, ')')});
    Address At = Address(__asan_get_report_address());
    // For a bad free, only the dump has it.
    if (const char *Number = At ? nullptr : std::strstr(Dump, " 0x"))
      At = std::strtoull(Number, nullptr, 16);
    Kind.contains("stack") ? Out.add("address", At) : Out.addMemory(At);
  });
}

heap::Trace traceOf(decltype(__asan_get_alloc_stack) Get, Address At) {
  heap::Trace Trace{};
  int Thread;
  // It gives each as the call's address already.
  Get(reinterpret_cast<void *>(At), reinterpret_cast<void **>(Trace.Calls), std::size(Trace.Calls),
      &Thread);
  return Trace;
}

} // namespace

bool sanitizer::isLoaded() { return __asan_set_error_report_callback; }

bool sanitizer::runsOwnCode() { return OwnCodeKey && pthread_getspecific(*OwnCodeKey); }

bool sanitizer::setOwnCode(bool IsOwn) {
  bool Before = runsOwnCode();
  if (OwnCodeKey)
    pthread_setspecific(*OwnCodeKey, IsOwn ? &OwnCodeKey : nullptr);
  return Before;
}

void sanitizer::start() {
  pthread_key_create(&OwnCodeKey.emplace(), nullptr);
  setOwnCode(true);
  __asan_set_error_report_callback(onError);
  auto Unlock = [] { Vectors.Lock.unlock(); };
  pthread_atfork([] { Vectors.Lock.lock(); }, Unlock,
                 [] {
                   Vectors.Lock.unlock();
                   // It would otherwise open a file of its own in the new process.
                   beginCell();
                 });
}

void sanitizer::beginCell() {
  __sanitizer_set_report_fd(reinterpret_cast<void *>(Nowhere));
  stopWatchingForLeaks();
}

heap::Trace sanitizer::allocationOf(Address Block) {
  return traceOf(__asan_get_alloc_stack, Block);
}

heap::Block sanitizer::blockNear(Address At) {
  void *Start;
  std::size_t Size;
  const char *Kind = __asan_locate_address(reinterpret_cast<void *>(At), nullptr, 0, &Start, &Size);
  if (std::strcmp(Kind, "heap"))
    return {};
  heap::Block Found{heap::State::Live, Address(Start), Size, traceOf(__asan_get_alloc_stack, At),
                    traceOf(__asan_get_free_stack, At)};
  if (Found.Freed.Calls[0])
    Found.Is = heap::State::Freed;
  return Found;
}

bool sanitizer::isDeadLocal(Address At) {
  auto *Byte = reinterpret_cast<char *>(At);
  // A pointer to the end of a live array is to poison too, but the byte before it is not.
  return !std::strcmp(__asan_locate_address(Byte, nullptr, 0, nullptr, nullptr), "stack") &&
         __asan_address_is_poisoned(Byte) && __asan_address_is_poisoned(Byte - 1);
}

Address sanitizer::placeVariable(std::size_t Size, std::size_t Align, bool OnOwnPages) {
  static Address SharedNext, SharedEnd;
  std::size_t Needed = Margin + Align + Size + std::clamp(Size, Margin, Page);
  Address OwnNext = 0, OwnEnd = 0;
  OnOwnPages |= Needed > VariablesAtOnce / 4;
  Address &Next = OnOwnPages ? OwnNext : SharedNext, &End = OnOwnPages ? OwnEnd : SharedEnd;
  if (Needed > End - Next) {
    std::size_t Mapped = OnOwnPages ? Needed : VariablesAtOnce;
    void *More = mmap(nullptr, Mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (More == MAP_FAILED)
      return 0;
    End = (Next = Address(More)) + Mapped;
  }
  Address Start = roundUp(Next + Margin, std::max<std::size_t>(Align, 8));
  Address After = std::min(End, roundUp(Next + Needed, 8));
  __asan_poison_memory_region(reinterpret_cast<void *>(Next), Start - Next);
  __asan_poison_memory_region(reinterpret_cast<void *>(Start + Size), After - Start - Size);
  Next = After;
  return Start;
}

/// Code that was built without the sanitizer is about to run. It would grow a vector and leave the
/// poison in place, so from now on a vector's whole capacity counts as valid.
LIVECXX_EXPORT void livecxx_expect_unchecked_code() {
  std::lock_guard Guard(Vectors.Lock);
  Vectors.AreTracked = false;
  for (auto [Begin, Size] : std::exchange(Vectors.Capacities, {}))
    __asan_unpoison_memory_region(Begin, Size);
}

/// A cell has replaced `operator new` or `delete`, and the libraries go on with the sanitizer's.
LIVECXX_EXPORT void livecxx_expect_mixed_allocators() { MayMismatch = true; }

LIVECXX_EXPORT void __livecxx_sanitized___sanitizer_annotate_contiguous_container(const char *Begin,
                                                                                  const char *End,
                                                                                  const char *Old,
                                                                                  const char *New) {
  if (!Vectors.AreTracked || Old == New)
    return;
  if (Old == End || New == End) {
    OwnCode Scope;
    std::lock_guard Guard(Vectors.Lock);
    New == End ? void(Vectors.Capacities.erase(Begin))
               : void(Vectors.Capacities[Begin] = End - Begin);
  }
  __sanitizer_annotate_contiguous_container(Begin, End, Old, New);
}

/// The sanitizer's own `operator new` would end the process where it should throw.
template <class Allocate> [[gnu::always_inline]] static void *allocateOrThrow(Allocate Try) {
  for (;;) {
    if (void *Block = Try())
      return Block;
    if (!std::get_new_handler())
      throw std::bad_alloc();
    std::get_new_handler()();
  }
}

LIVECXX_EXPORT void *__livecxx_sanitized__Znwm(std::size_t Size) {
  return allocateOrThrow([=] { return operator new(Size, std::nothrow); });
}

LIVECXX_EXPORT void *__livecxx_sanitized__Znam(std::size_t Size) {
  return allocateOrThrow([=] { return operator new[](Size, std::nothrow); });
}
