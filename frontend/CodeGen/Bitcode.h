// The form in which a module goes to the kernel.

#pragma once

#include "Basic/Clang.h"

#include "llvm/Bitcode/BitcodeWriter.h"

namespace livecxx {

inline std::string bitcodeOf(const llvm::Module &M) {
  // The plain writer would add a symbol table, for which it looks for a back end.
  llvm::SmallVector<char, 0> Bitcode;
  llvm::BitcodeWriter Writer(Bitcode);
  Writer.writeModule(M);
  Writer.writeStrtab();
  return {Bitcode.begin(), Bitcode.end()};
}

} // namespace livecxx
