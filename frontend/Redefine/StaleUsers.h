// Finds the earlier definitions that could not follow a cell's, for the kernel to name in a notice.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"

namespace livecxx {

/// A retired entity, and the live definitions of earlier cells that still use it.
struct StaleUse {
  const Entity *Old;
  llvm::SmallVector<const Entity *, 2> Users;
};

/// One entry for each entity that `C`, the newest cell, retired and that is still used.
std::vector<StaleUse> findStaleUsers(const Cell &C, const Catalog &Definitions);

} // namespace livecxx
