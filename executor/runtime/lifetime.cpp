// The destructors and exit handlers of cells.
//
// They are kept apart from the C library's list, so that a cell that calls
// exit() destroys nothing that the rollback brings back, and so that a session
// can end inside a process that goes on.

#include "program.h"
#include "runtime.h"

#include <map>
#include <mutex>
#include <optional>
#include <pthread.h>

using namespace livecxx;

namespace {

struct Destructor {
  void (*Function)(void *);
  void *Object;
  void *Handle;
  std::uint64_t Session;
};

class Registry {
public:
  /// Never destroyed: it is used while the process exits.
  static Registry &get() {
    static Registry &Instance = *new Registry;
    return Instance;
  }

  void add(void (*Function)(void *), void *Object, void *Handle) {
    std::lock_guard Guard(Lock);
    InOrder.emplace(++Count, Destructor{Function, Object, Handle, Owner});
    ByHandle.emplace(std::pair(Handle, Count), InOrder.find(Count));
  }

  void setOwner(std::uint64_t Session) {
    std::lock_guard Guard(Lock);
    Owner = Session;
  }

  std::optional<Destructor> takeLastOf(void *Handle) {
    std::lock_guard Guard(Lock);
    auto After = ByHandle.upper_bound({Handle, Count});
    if (After == ByHandle.begin() || (--After)->first.first != Handle)
      return std::nullopt;
    return take(After->second);
  }

  std::optional<Destructor> takeLastOfOwner() {
    std::lock_guard Guard(Lock);
    for (auto It = InOrder.end(); It != InOrder.begin();)
      if ((--It)->second.Session == Owner)
        return take(It);
    return std::nullopt;
  }

private:
  using Sequence = std::map<std::uint64_t, Destructor>;

  Registry() {
    auto Unlock = [] { get().Lock.unlock(); };
    pthread_atfork([] { get().Lock.lock(); }, Unlock, Unlock);
  }

  Destructor take(Sequence::iterator It) {
    Destructor Taken = It->second;
    ByHandle.erase({Taken.Handle, It->first});
    InOrder.erase(It);
    return Taken;
  }

  std::mutex Lock;
  Sequence InOrder;
  std::map<std::pair<void *, std::uint64_t>, Sequence::iterator> ByHandle;
  std::uint64_t Count = 0;
  std::uint64_t Owner = 0;
};

} // namespace

void livecxx::setOwner(std::uint64_t Session) { Registry::get().setOwner(Session); }

void livecxx::runAllDestructors() {
  while (auto Next = Registry::get().takeLastOfOwner())
    Next->Function(Next->Object);
}

LIVECXX_EXPORT void livecxx_end_session(std::uint64_t Session) {
  setOwner(Session);
  runAllDestructors();
  forgetOverflows();
  flushOutput();
}

LIVECXX_EXPORT void livecxx_forget_destructors(void *Handle) {
  while (Registry::get().takeLastOf(Handle))
    ;
}

LIVECXX_EXPORT int __livecxx_cell___cxa_atexit(void (*Function)(void *), void *Object,
                                               void *Handle) {
  Registry::get().add(Function, Object, Handle);
  return 0;
}

LIVECXX_EXPORT int __livecxx_cell_atexit(void (*Function)()) {
  if (addExitHandler(Function))
    return 0;
  auto Call = [](void *Handler) { reinterpret_cast<void (*)()>(Handler)(); };
  Registry::get().add(Call, reinterpret_cast<void *>(Function), nullptr);
  return 0;
}

LIVECXX_EXPORT void __livecxx_cell___cxa_finalize(void *Handle) {
  while (auto Next = Registry::get().takeLastOf(Handle))
    Next->Function(Next->Object);
}
