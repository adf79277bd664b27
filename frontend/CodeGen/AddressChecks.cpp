#include "CodeGen/AddressChecks.h"

#include "CodeGen/CheckSites.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/StackSafetyAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Instrumentation/AddressSanitizer.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace livecxx {
namespace {

template <class... Analysis, class Manager> void registerAll(Manager &With) {
  (With.registerPass([] { return Analysis(); }), ...);
}

/// Clang runs the sanitizer after the optimiser. Here it comes first, and would give each iterator
/// and each temporary a place in memory for good, unless the smallest functions were inlined.
void inlineMarked(Function &F, SmallPtrSetImpl<Function *> &Done) {
  if (!Done.insert(&F).second || F.isPresplitCoroutine())
    return;
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I))
      if (Function *Callee = Call->getCalledFunction();
          Callee && Callee != &F && !Callee->isDeclaration() && !Callee->isPresplitCoroutine() &&
          Callee->hasFnAttribute(Attribute::AlwaysInline))
        Calls.push_back(Call);
  for (CallBase *Call : Calls) {
    inlineMarked(*Call->getCalledFunction(), Done);
    InlineFunctionInfo Info;
    InlineFunction(*Call, Info, /*MergeAttributes=*/true);
  }
}

/// The iterators of a map or a set move by calls into libstdc++, which has no checks. And their
/// end is the tree's header, which is valid memory.
void checkTreeIterator(Function &F) {
  StringRef Name = F.getName().split('.').first;
  if (F.isDeclaration() || !(Name.consume_front("_ZNK") || Name.consume_front("_ZN")) ||
      !(Name.starts_with("St17_Rb_tree_iteratorI") ||
        Name.starts_with("St23_Rb_tree_const_iteratorI")))
    return;
  StringRef Operator = Name.take_back(5);
  bool Moves = is_contained({"EppEv", "EppEi", "EmmEv", "EmmEi"}, Operator);
  if (!Moves && Operator != "EdeEv" && Operator != "EptEv")
    return;
  IRBuilder<> B(&F.getEntryBlock(), F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *Node = B.CreateLoad(B.getPtrTy(), F.getArg(0));
  B.CreateLoad(B.getInt8Ty(), Node, /*isVolatile=*/true);
  if (!Moves)
    B.CreateCall(F.getParent()->getOrInsertFunction("__livecxx_require_tree_element", B.getVoidTy(),
                                                    B.getPtrTy()),
                 Node)
        ->setDoesNotThrow();
}

/// The pass finds no use after return in a function that has any assembly, and Frames.h puts an
/// empty piece before each statement. While this lives, those are calls that do nothing.
class HiddenBarriers {
public:
  explicit HiddenBarriers(Module &M) {
    Function *StandIn = Intrinsic::getOrInsertDeclaration(&M, Intrinsic::donothing);
    for (Function &F : M)
      for (Instruction &I : instructions(F)) {
        auto *Call = dyn_cast<CallInst>(&I);
        auto *Code = Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
        if (Code && Code->getAsmString().empty() &&
            Code->getFunctionType() == StandIn->getFunctionType()) {
          Hidden.emplace_back(Call, Code);
          Call->setCalledOperand(StandIn);
        }
      }
  }
  ~HiddenBarriers() {
    for (auto &[Call, Code] : Hidden)
      if (Call)
        cast<CallInst>(Call)->setCalledOperand(Code);
  }

private:
  SmallVector<std::pair<WeakVH, InlineAsm *>> Hidden;
};

} // namespace

void checkAddresses(Module &M) {
  for (Function &F : M)
    checkTreeIterator(F);
  SmallPtrSet<Function *, 32> Done;
  for (Function &F : M)
    inlineMarked(F, Done);
  for (Function &F : make_early_inc_range(M))
    if (F.hasAvailableExternallyLinkage())
      F.deleteBody(); // The pass skips such a body, which the optimiser would then inline.
    else if (F.hasLocalLinkage() && F.use_empty())
      F.eraseFromParent();

  GlobalValue::SanitizerMetadata LeftAlone;
  LeftAlone.NoAddress = true;
  for (GlobalVariable &V : M.globals())
    V.setSanitizerMetadata(LeftAlone);

  FunctionAnalysisManager OfFunctions;
  ModuleAnalysisManager OfModule;
  registerAll<PassInstrumentationAnalysis, AssumptionAnalysis, DominatorTreeAnalysis, LoopAnalysis,
              ScalarEvolutionAnalysis, StackSafetyAnalysis, TargetIRAnalysis,
              TargetLibraryAnalysis>(OfFunctions);
  registerAll<PassInstrumentationAnalysis, StackSafetyGlobalAnalysis>(OfModule);
  OfModule.registerPass([&] { return FunctionAnalysisManagerModuleProxy(OfFunctions); });
  OfFunctions.registerPass([&] { return ModuleAnalysisManagerFunctionProxy(OfModule); });

  AddressSanitizerOptions Options;
  Options.UseAfterScope = true;
  Options.InsertVersionCheck = false;
  ModulePassManager Passes;
  Passes.addPass(createModuleToFunctionPassAdaptor(SROAPass(SROAOptions::PreserveCFG)));
  Passes.addPass(AddressSanitizerPass(Options, /*UseGlobalGC=*/false, /*UseOdrIndicator=*/false,
                                      AsanDtorKind::None, AsanCtorKind::None));

  // The pass has no way to exempt a variable, but it leaves alone one that is `inalloca`.
  auto Exempt = [&](bool IsExempt) {
    for (Function &F : M)
      for (Instruction &I : instructions(F))
        if (isa<AllocaInst>(I) && I.hasMetadata(LLVMContext::MD_nosanitize))
          cast<AllocaInst>(I).setUsedWithInAlloca(IsExempt);
  };
  const HiddenBarriers Barriers(M);
  Exempt(true);
  Passes.run(M, OfModule);
  Exempt(false);
}

} // namespace livecxx
