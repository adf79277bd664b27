#include "CodeGen/CheckSites.h"

#include "CodeGen/IRStore.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace livecxx {

WithOverflowInst *CheckSite::arithmetic() const {
  using namespace PatternMatch;
  WithOverflowInst *Found = nullptr;
  if (Kind != Precondition)
    match(Branch->getCondition(), m_Not(m_ExtractValue<1>(m_WithOverflowInst(Found))));
  return Found;
}

void CheckSite::remove() const {
  if (WithOverflowInst *Checked = arithmetic()) {
    IRBuilder<> B(Checked);
    Value *Plain = B.CreateBinOp(Checked->getBinaryOp(), Checked->getLHS(), Checked->getRHS());
    if (auto *Operation = dyn_cast<BinaryOperator>(Plain); Operation && Checked->isSigned())
      Operation->setHasNoSignedWrap();
    for (User *U : make_early_inc_range(Checked->users()))
      if (auto *Part = dyn_cast<ExtractValueInst>(U); Part && Part->getIndices()[0] == 0) {
        Part->replaceAllUsesWith(Plain);
        Part->eraseFromParent();
      }
  }
  BasicBlock *Failing = Failure->getParent();
  Value *Condition = Branch->getCondition();
  IRBuilder<>(Branch).CreateBr(success());
  Branch->eraseFromParent();
  RecursivelyDeleteTriviallyDeadInstructions(Condition);
  if (pred_empty(Failing))
    DeleteDeadBlock(Failing);
}

std::optional<CheckSite> checkEnding(BasicBlock &Block) {
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (!Branch || !Branch->isConditional())
    return {};
  for (BasicBlock *Next : successors(&Block)) {
    auto *Call = dyn_cast<CallInst>(&Next->front());
    if (Call && Call->getCalledOperand()->getName() == "__asan_handle_no_return")
      Call = dyn_cast<CallInst>(Call->getNextNode());
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (Callee && Callee->getIntrinsicID() == Intrinsic::ubsantrap) {
      uint64_t Kind = cast<ConstantInt>(Call->getArgOperand(0))->getZExtValue();
      return CheckSite{CheckSite::KindType(Kind), Branch, Call};
    }
    if (Callee && Callee->getName() == "__livecxx_precondition_failed")
      return CheckSite{CheckSite::Precondition, Branch, Call};
  }
  return {};
}

SmallVector<CheckSite> checksIn(Function &F) {
  SmallVector<CheckSite> All;
  for (BasicBlock &Block : F)
    if (std::optional<CheckSite> Site = checkEnding(Block))
      All.push_back(*Site);
  return All;
}

CallInst *callReporter(IRBuilderBase &B, StringRef Name, ArrayRef<Value *> Arguments,
                       bool Returns) {
  auto Types = map_to_vector(Arguments, [](Value *V) { return V->getType(); });
  auto *Signature = FunctionType::get(B.getVoidTy(), Types, /*isVarArg=*/false);
  CallInst *Call = B.CreateCall(
      B.GetInsertBlock()->getModule()->getOrInsertFunction(Name, Signature), Arguments);
  // Merged with another, or made a jump, the call would lose its line.
  for (auto Kind : {Attribute::Cold, Attribute::NoMerge, Attribute::NoUnwind})
    Call->addFnAttr(Kind);
  Call->setTailCallKind(CallInst::TCK_NoTail);
  Call->addFnAttr(Returns ? Attribute::WillReturn : Attribute::NoReturn);
  // So that variables stay in registers around it.
  Call->setOnlyAccessesInaccessibleMemory();
  Call->setMetadata(LLVMContext::MD_nosanitize, MDNode::get(B.getContext(), {}));
  return Call;
}

void beginFailure(IRBuilderBase &B, Value *IsWrong, Instruction &Before) {
  MDNode *Weights = MDBuilder(B.getContext()).createUnlikelyBranchWeights();
  B.SetInsertPoint(
      SplitBlockAndInsertIfThen(IsWrong, Before.getIterator(), /*Unreachable=*/true, Weights));
  B.SetCurrentDebugLocation(Before.getDebugLoc());
}

bool isUsers(const Function &F) {
  return !F.isDeclaration() && !F.hasFnAttribute(LibraryAttribute);
}

} // namespace livecxx
