// What llvm/Support/JSON.h lacks.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// `Text` as JSON can hold it: with U+FFFD for each byte that is not UTF-8.
inline std::string jsonText(llvm::StringRef Text) {
  return llvm::json::isUTF8(Text) ? Text.str() : llvm::json::fixUTF8(Text);
}

} // namespace livecxx
