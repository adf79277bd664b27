// What the cells' headers leave to be done when a cell's last statement has run.

#include "runtime.h"

#include <map>
#include <mutex>

namespace {

struct Deferred {
  std::mutex Lock;
  std::map<void *, void (*)(void *)> ByObject;
};

/// Never destroyed: objects withdraw from it while the process exits.
Deferred &deferred() {
  static Deferred &Instance = *new Deferred;
  return Instance;
}

} // namespace

/// From now on `Function`, unless it is null, is called with `Object` at the end of each cell.
LIVECXX_EXPORT void __livecxx_after_each_cell(void *Object, void (*Function)(void *)) {
  std::lock_guard Guard(deferred().Lock);
  if (Function)
    deferred().ByObject[Object] = Function;
  else
    deferred().ByObject.erase(Object);
}

LIVECXX_EXPORT void livecxx_run_deferred() {
  // A rollback may have lost the thread that held the lock.
  if (std::unique_lock Guard(deferred().Lock, std::try_to_lock); Guard)
    for (auto [Object, Function] : deferred().ByObject)
      Function(Object);
}
