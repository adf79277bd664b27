#include "CodeGen/CodeOptions.h"

#include "CodeGen/IRStore.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <map>

using namespace llvm;

namespace livecxx {
namespace {

constexpr StringLiteral OptionsAttribute = "livecxx-options";

StringRef optionsOf(const Function &F) {
  return F.getFnAttribute(OptionsAttribute).getValueAsString();
}

/// Whether `Call` is of a function of <math.h>, whose only effect is on `errno`.
bool isMathCall(const CallBase &Call) {
  const Function *F = Call.getCalledFunction();
  if (!F || !F->getReturnType()->isFloatingPointTy() ||
      !all_of(F->args(), [](const Argument &A) { return A.getType()->isFloatingPointTy(); }))
    return false;
  static const TargetLibraryInfoImpl Known(F->getParent()->getTargetTriple());
  LibFunc Which;
  return Known.getLibFunc(*F, Which);
}

/// Clang has chosen these at -ffp-contract=on.
void splitMultiplyAdds(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (auto *Call = dyn_cast<IntrinsicInst>(&I);
        Call && Call->getIntrinsicID() == Intrinsic::fmuladd) {
      IRBuilder<> B(Call);
      Value *Product = B.CreateFMul(Call->getArgOperand(0), Call->getArgOperand(1));
      Call->replaceAllUsesWith(B.CreateFAdd(Product, Call->getArgOperand(2)));
      Call->eraseFromParent();
    }
}

/// Adds `Hint` to each loop that has no pragma of its own on that `Topic`.
void hintLoops(Function &F, StringRef Topic, MDNode *Hint) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  DenseMap<const BasicBlock *, MDNode *> ByHeader;
  for (auto [Latch, Header] : BackEdges) {
    auto *Branch = const_cast<Instruction *>(Latch->getTerminator());
    MDNode *Old = Branch->getMetadata(LLVMContext::MD_loop), *&New = ByHeader[Header];
    auto IsOnTopic = [&](const MDOperand &Operand) {
      auto *Node = dyn_cast_or_null<MDTuple>(Operand.get());
      auto *Name =
          Node && Node->getNumOperands() ? dyn_cast<MDString>(Node->getOperand(0)) : nullptr;
      return Name && Name->getString().starts_with(Topic);
    };
    if (Old && any_of(Old->operands(), IsOnTopic))
      continue;
    if (!New)
      New = makePostTransformationMetadata(F.getContext(), Old, {}, Hint);
    Branch->setMetadata(LLVMContext::MD_loop, New);
  }
}

void apply(Function &F, StringRef Options) {
  auto Has = [&](StringRef Word) { return is_contained(split(Options, ','), Word); };
  LLVMContext &Context = F.getContext();
  if (Has("no-contract"))
    splitMultiplyAdds(F);
  if (Has("no-unroll"))
    hintLoops(F, "llvm.loop.unroll.",
              MDNode::get(Context, MDString::get(Context, "llvm.loop.unroll.disable")));
  if (Has("no-vectorize"))
    hintLoops(F, "llvm.loop.vectorize.",
              MDNode::get(Context, {MDString::get(Context, "llvm.loop.vectorize.width"),
                                    ConstantAsMetadata::get(IRBuilder<>(Context).getInt32(1))}));
  // No attribute turns off the SLP vectoriser alone.
  if (Has("no-vectorize") && Has("no-slp"))
    F.addFnAttr(Attribute::NoImplicitFloat);
  if (Has("frame-pointer"))
    F.addFnAttr("frame-pointer", "all");

  FastMathFlags Math;
  Math.setAllowReassoc(Has("reassoc"));
  Math.setNoNaNs(Has("nnan"));
  Math.setNoInfs(Has("ninf"));
  Math.setNoSignedZeros(Has("nsz"));
  Math.setAllowReciprocal(Has("arcp"));
  Math.setAllowContract(Has("contract"));
  Math.setApproxFunc(Has("afn"));
  const bool NoErrno = Has("no-errno"), NoInline = Has("no-inline"), NoTBAA = Has("no-tbaa");
  for (Instruction &I : instructions(F)) {
    if (isa<FPMathOperator>(I))
      I.setFastMathFlags(Math);
    if (NoTBAA)
      for (unsigned Kind : {LLVMContext::MD_tbaa, LLVMContext::MD_tbaa_struct})
        I.setMetadata(Kind, nullptr);
    auto *Call = dyn_cast<CallBase>(&I);
    if (Call && NoErrno && isMathCall(*Call))
      Call->setDoesNotAccessMemory();
    if (Call && NoInline && !isa<IntrinsicInst>(Call) && !Call->hasFnAttr(Attribute::AlwaysInline))
      Call->setIsNoInline();
  }
}

} // namespace

bool setCodeOptions(Function &F, StringRef Options) {
  if (F.isDeclaration() || F.hasFnAttribute(LibraryAttribute) || optionsOf(F) == Options)
    return false;
  F.addFnAttr(OptionsAttribute, Options);
  return true;
}

void applyCodeOptions(Module &M, bool Callees) {
  SmallVector<Function *> Work;
  for (Function &F : M)
    if (!F.isDeclaration() && !optionsOf(F).empty())
      Work.push_back(&F);
  std::map<std::pair<Function *, StringRef>, Function *> Copies;
  for (size_t Next = 0; Callees && Next < Work.size(); ++Next)
    for (Instruction &I : instructions(Work[Next])) {
      auto *Call = dyn_cast<CallBase>(&I);
      Function *Callee = Call ? Call->getCalledFunction() : nullptr;
      if (!Callee || Callee->isDeclaration() || !Callee->hasFnAttribute(LibraryAttribute) ||
          Callee->isPresplitCoroutine())
        continue;
      const StringRef Options = optionsOf(*Work[Next]);
      Function *&Copy = Copies[{Callee, Options}];
      if (!Copy) {
        ValueToValueMapTy Values;
        Copy = Work.emplace_back(CloneFunction(Callee, Values));
        Copy->setLinkage(GlobalValue::InternalLinkage);
        Copy->addFnAttr(OptionsAttribute, Options);
      }
      Call->setCalledFunction(Copy);
    }
  for (Function *F : Work)
    apply(*F, optionsOf(*F));
}

} // namespace livecxx
