#include "CodeGen/LibraryInterop.h"

#include "CodeGen/Lowering.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace livecxx {

void markIfShared(GlobalVariable &V) {
  if (!V.hasLinkOnceODRLinkage() && !V.hasWeakODRLinkage())
    return;
  V.addAttribute(SharedAttribute);
  if (GlobalVariable *Guard = V.getParent()->getNamedGlobal(specialName("GV", V.getName())))
    Guard->addAttribute(SharedAttribute);
}

bool isShared(const Symbol &S) {
  auto *V = dyn_cast_or_null<GlobalVariable>(S.Definition);
  return V && V->hasAttribute(SharedAttribute);
}

std::string sharedName(const Symbol &S) {
  return S.Definition->isThreadLocal() ? SharedTLSPrefix.str() + S.Name : S.Name;
}

void relaxVectorAlignment(Module &M) {
  constexpr Align OfMalloc = Align::Constant<16>();
  auto Relax = [&](auto *Access) {
    if (Access && Access->getAlign() > OfMalloc && !Access->isAtomic() &&
        getLoadStoreType(Access)->isVectorTy())
      Access->setAlignment(OfMalloc);
  };
  for (Function &F : M)
    for (Instruction &I : instructions(F)) {
      Relax(dyn_cast<LoadInst>(&I));
      Relax(dyn_cast<StoreInst>(&I));
    }
}

void prepareExport(IRStore &Code, StringRef Name) {
  // As the function's entry, the stub is patched whenever the function gets a new body.
  Symbol &S = Code.declare(Name);
  if (!S.Entry.empty() || (!S.isExternal() && !S.isFunction()))
    return;
  S.Entry = ("__livecxx_stub." + Name).str();
  Code.outdate(S);
}

StringRef exportedName(const Symbol &S) { return S.Entry.empty() ? S.LinkName : S.Entry; }

} // namespace livecxx
