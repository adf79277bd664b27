// Whether another session could use a cell's tiered units, and what it must know to.

#pragma once

#include "CodeGen/CachedUnits.h"
#include "CodeGen/Schedule.h"

namespace livecxx {

class Emitter;

/// The tiered units of `Built`, which is the newest phase. Nothing if it has none, or if they
/// depend on the user's code or have a variable that a session must know the declaration of.
std::optional<CachedUnits> describeTieredUnits(const Phase &Built, const IRStore &Code,
                                               Emitter &CodeGen, const LinkPolicy &Policy);

/// Visits the symbols that the definitions in `Plan` refer to.
void forEachMention(const IRStore &Code, const LinkPlan &Plan,
                    llvm::function_ref<void(Symbol &)> Visit);

} // namespace livecxx
