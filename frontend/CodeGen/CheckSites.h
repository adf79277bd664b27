// Finding and editing the checks that CodeGen and <livecxx/checks.hpp> leave in a function.

#pragma once

#include "Basic/Clang.h"

#include "llvm/IR/IntrinsicInst.h"

namespace livecxx {

/// A branch to a block that only fails.
struct CheckSite {
  /// Clang's `SanitizerHandler`, which is in no installed header, and one kind of our own.
  enum KindType : unsigned {
    Unreachable = 1,
    Division = 3,
    MissingReturn = 11,
    OutOfBounds = 18,
    Precondition = 256,
  } Kind;
  llvm::BranchInst *Branch;
  llvm::CallBase *Failure;

  bool isOverflow() const { return arithmetic() && arithmetic()->isSigned(); }
  /// Without these the optimiser would make garbage of a mistake, so no level drops them.
  bool isAlwaysOn() const {
    return Kind == Unreachable || Kind == Division || Kind == MissingReturn;
  }

  llvm::BasicBlock *success() const {
    return Branch->getSuccessor(Branch->getSuccessor(0) == Failure->getParent());
  }
  /// The arithmetic that an overflow check is about.
  llvm::WithOverflowInst *arithmetic() const;

  /// Leaves the code as CodeGen would have made it without the check.
  void remove() const;
};

/// The check that ends `Block`, if one does.
std::optional<CheckSite> checkEnding(llvm::BasicBlock &Block);
llvm::SmallVector<CheckSite> checksIn(llvm::Function &F);

/// Calls a function of the runtime that reports a mistake at the builder's line.
llvm::CallInst *callReporter(llvm::IRBuilderBase &B, llvm::StringRef Name,
                             llvm::ArrayRef<llvm::Value *> Arguments, bool Returns = false);

/// Puts `if (IsWrong)` before `Before`, and leaves `B` in its body, which must not return.
void beginFailure(llvm::IRBuilderBase &B, llvm::Value *IsWrong, llvm::Instruction &Before);

bool isUsers(const llvm::Function &F);

} // namespace livecxx
