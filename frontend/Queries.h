// The questions that the kernel asks of a throwaway fork.

#pragma once

#include "Frontend.h"

namespace livecxx {

using Query = llvm::json::Value (*)(Frontend &, const llvm::json::Object &Request);

/// The query of that name, or null.
Query findQuery(llvm::StringRef Name);

} // namespace livecxx
