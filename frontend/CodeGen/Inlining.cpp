#include "CodeGen/Inlining.h"

#include "CodeGen/IRStore.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace livecxx {
namespace {

/// LLVM does not ask this of a function that must be inlined. It could put an instruction into a
/// caller whose `target` attribute rules that out.
bool suitsItsCallers(const Function &F) {
  return all_of(F.uses(), [&](const Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    return Call && Call->isCallee(&U) && !Call->isNoInline() &&
           Call->getCaller()->getFnAttribute("target-features") ==
               F.getFnAttribute("target-features") &&
           AttributeFuncs::areInlineCompatible(*Call->getCaller(), F);
  });
}

class Marker {
public:
  explicit Marker(unsigned Limit) : Limit(Limit) {}

  /// Gives what a call of `F` adds to its caller: nothing, unless it is to be inlined.
  unsigned mark(Function &F) {
    if (auto [Known, IsNew] = Added.try_emplace(&F, Limit); !IsNew)
      return Known->second; // For a function that calls itself, that is too much.
    if (!F.hasLocalLinkage() || F.hasFnAttribute(Attribute::NoInline) || !suitsItsCallers(F))
      return Added[&F] = 0;
    unsigned Size = 0;
    for (Instruction &I : instructions(F)) {
      Size += takesTime(I);
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Size += mark(*Call->getCalledFunction());
    }
    if (Size > Limit)
      return Added[&F] = 0;
    F.addFnAttr(Attribute::AlwaysInline);
    return Added[&F] = Size;
  }

private:
  unsigned Limit;
  DenseMap<Function *, unsigned> Added;
};

} // namespace

void inlineSmallFirst(Module &M, unsigned Limit) {
  Marker Small(Limit);
  for (Function &F : M)
    Small.mark(F);
}

} // namespace livecxx
