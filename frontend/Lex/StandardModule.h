// `import std;` and `import std.compat;`. A session has the standard headers precompiled, and a
// module beside them would declare everything a second time. So both mean one header.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// Overwrites those declarations in `Code` with spaces, and gives the offset of the first.
std::optional<unsigned> takeStandardImports(std::string &Code, const clang::LangOptions &Language);

/// Has `PP` read the header next, as if it were included at `Loc`.
void enterStandardModule(clang::Preprocessor &PP, clang::SourceLocation Loc);

} // namespace livecxx
