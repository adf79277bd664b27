// The shadow stack: each call of a user's function links a frame into its thread's list, with the
// site that it has reached and the addresses of its variables. executor/runtime/frames.cpp reads
// it.
//
// The store's IR has no trace of this. Where the marks of StatementMarks.h stood is kept beside it,
// and a unit that is to have frames gets them as its functions are copied.

#pragma once

#include "CodeGen/Checks.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace livecxx {

class FramePlans {
public:
  /// Takes the marks out of `M`, and notes their places.
  void takeMarks(llvm::Module &M);
  /// Makes `Site` the one site of `Initialiser`, which constructs a top-level variable. If that is
  /// null, this adds an empty function to `M`. Gives the function.
  llvm::Function &addDefinition(llvm::Module &M, llvm::Function *Initialiser, unsigned Site);

  /// Gives a frame to `Copy`, if `Stored` had marks. `Copies` maps the one to the other.
  void instrument(const llvm::Function &Stored, llvm::Function &Copy,
                  const llvm::ValueToValueMapTy &Copies, CheckPolicy::Frames Kind) const;

private:
  class Instrumenter;

  struct Site {
    llvm::WeakVH Before;
    llvm::DebugLoc Line;
    unsigned Number;
  };
  struct Local {
    llvm::WeakVH Before;
    unsigned Slot;
    /// The address is `Base`, moved on by each offset of `Path` in turn, or else loaded from.
    llvm::WeakTrackingVH Base;
    llvm::SmallVector<std::optional<int64_t>, 1> Path;
  };
  struct Plan {
    unsigned EntrySite = 0, Slots = 0;
    /// Whether the executor calls it, and so sees to its frame if it throws.
    bool IsTopLevel = false;
    /// The last comes first.
    std::vector<Site> Sites;
    std::vector<Local> Locals;
  };

  void takeMark(llvm::CallInst &Mark);

  llvm::DenseMap<const llvm::Function *, Plan> Plans;
};

} // namespace livecxx
