// Tells whether a variable would start with the same value in two versions of a source file.

#pragma once

#include "Basic/Clang.h"

#include "llvm/Support/MD5.h"

namespace livecxx {

/// A hash of IR that ignores lines, and the numbers that CodeGen gives to literals and helpers.
class Fingerprint {
public:
  using Globals = llvm::SmallSetVector<llvm::GlobalValue *, 8>;

  /// `Lasting` keep their addresses from one version to the next, so their names stand for them.
  explicit Fingerprint(const Globals &Lasting) : Lasting(Lasting) {}

  void add(llvm::Value *V);
  /// Adds the code of `F`, and of all that it calls in its module.
  void addBody(llvm::Function &F);
  void add(llvm::StringRef Text);

  std::string finish();
  /// The lasting and the undefined symbols that were met.
  Globals Mentioned;

private:
  void add(uint64_t Number) { Hash.update({reinterpret_cast<uint8_t *>(&Number), sizeof Number}); }
  void add(llvm::Type *T);
  void add(llvm::Instruction &I);
  /// Adds the number of `V` among the values that were met. True if it is new.
  bool meet(llvm::Value *V);

  const Globals &Lasting;
  llvm::MD5 Hash;
  llvm::DenseMap<llvm::Value *, unsigned> Numbers;
  llvm::SetVector<llvm::Function *> Bodies;
};

} // namespace livecxx
