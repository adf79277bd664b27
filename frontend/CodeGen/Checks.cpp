#include "CodeGen/Checks.h"

#include "CodeGen/CheckSites.h"
#include "CodeGen/PointerChecks.h"
#include "CodeGen/TightLoops.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace livecxx {
namespace {

using Overflow = CheckPolicy::Overflow;

/// Whether `I` gives a local variable the pattern that stands for no value.
bool isPatternFill(const Instruction &I) {
  MDNode *Notes = I.getMetadata(LLVMContext::MD_annotation);
  return Notes && isa<StoreInst, MemIntrinsic>(I) &&
         any_of(Notes->operands(),
                [](const MDOperand &Note) { return Note.equalsStr("auto-init"); });
}

void dropStackChecks(Function &F) {
  F.removeFnAttr(Attribute::StackProtectStrong);
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (isPatternFill(I))
      I.eraseFromParent();
}

/// With overflow checks on, this one also covers the least number divided by -1, and would call it
/// a division by zero. The processor traps that by itself.
void checkOnlyDivisor(const CheckSite &Site) {
  auto *Both = dyn_cast<BinaryOperator>(Site.Branch->getCondition());
  if (Both && Both->getOpcode() == Instruction::And)
    Site.Branch->setCondition(Both->getOperand(0));
}

/// The two numbers that a check compares first, or zeros.
std::array<Value *, 2> comparedBy(const CheckSite &Site, IRBuilderBase &B) {
  Value *Condition = Site.Branch->getCondition();
  while (isa<BinaryOperator>(Condition) && cast<BinaryOperator>(Condition)->isBitwiseLogicOp())
    Condition = cast<BinaryOperator>(Condition)->getOperand(0);
  auto Widen = [&](Value *V) {
    return V->getType()->isPointerTy() ? B.CreatePtrToInt(V, B.getInt64Ty())
                                       : B.CreateSExtOrTrunc(V, B.getInt64Ty());
  };
  if (auto *Comparison = dyn_cast<ICmpInst>(Condition))
    return {Widen(Comparison->getOperand(0)), Widen(Comparison->getOperand(1))};
  // CodeGen has folded the comparison of a constant index, but the element's address still has it.
  if (Site.Kind == CheckSite::OutOfBounds) {
    Instruction &Use = Site.success()->front();
    auto *Element = dyn_cast_or_null<GEPOperator>(
        isa<GEPOperator>(Use) ? &Use : getLoadStorePointerOperand(&Use));
    if (Element && Element->getNumIndices() == 2 && Element->hasAllConstantIndices())
      if (auto *Array = dyn_cast<ArrayType>(Element->getSourceElementType()))
        return {Widen(Element->getOperand(2)), B.getInt64(Array->getNumElements())};
  }
  return {B.getInt64(0), B.getInt64(0)};
}

void reportWithValues(const CheckSite &Site) {
  IRBuilder<> B(Site.Failure);
  bool IsOwnBlock = Site.Failure->getParent()->getSinglePredecessor();
  auto [Left, Right] =
      IsOwnBlock ? comparedBy(Site, B) : std::array<Value *, 2>{B.getInt64(0), B.getInt64(0)};
  if (Site.Kind == CheckSite::Precondition)
    callReporter(B, Site.Failure->getCalledFunction()->getName(),
                 {Site.Failure->getArgOperand(0), Site.Failure->getArgOperand(1), Left, Right});
  else
    callReporter(B, "__livecxx_undefined", {B.getInt64(Site.Kind), Left, Right});
  Site.Failure->eraseFromParent();
}

/// Makes the check go on with the wrapped value.
void warnOfOverflow(const CheckSite &Site) {
  WithOverflowInst *Arithmetic = Site.arithmetic();
  BasicBlock *Failing = Site.Failure->getParent();
  if (!Failing->getSinglePredecessor())
    return Site.remove();
  // All copies of a line share one number, so that the runtime tells of it once.
  std::string Place;
  if (const DILocation *At = Site.Failure->getDebugLoc().get())
    Place = (At->getFilename() + ":" + Twine(At->getLine())).str();
  char Operator = Arithmetic->getBinaryOp() == Instruction::Add   ? '+'
                  : Arithmetic->getBinaryOp() == Instruction::Mul ? '*'
                                                                  : '-';
  IRBuilder<> B(Site.Failure);
  uint64_t Bits = Arithmetic->getLHS()->getType()->getIntegerBitWidth();
  callReporter(B, "__livecxx_overflow",
               {B.getInt64(xxh3_64bits(Place) | 1), B.getInt64(Bits << 8 | Operator),
                B.CreateSExtOrTrunc(Arithmetic->getLHS(), B.getInt64Ty()),
                B.CreateSExtOrTrunc(Arithmetic->getRHS(), B.getInt64Ty())},
               /*Returns=*/true);
  B.CreateBr(Site.success());
  Failing->back().eraseFromParent();
  Site.Failure->eraseFromParent();
}

/// libstdc++ has no check here. The mangled name holds the size.
void checkBitsetIndex(Function &F) {
  StringRef Name = F.getName();
  uint64_t Size;
  if (F.isDeclaration() ||
      !(Name.consume_front("_ZNSt6bitsetILm") || Name.consume_front("_ZNKSt6bitsetILm")) ||
      Name.consumeInteger(10, Size) || Name.split('.').first != "EEixEm")
    return;
  Instruction &First = *F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  IRBuilder<> B(&First);
  Value *Index = F.getArg(F.arg_size() - 1);
  beginFailure(B, B.CreateICmpUGE(Index, B.getInt64(Size)), First);
  callReporter(B, "__livecxx_precondition_failed",
               {B.CreateGlobalString("bitset __position < size()"),
                B.CreateGlobalString("operator[]"), Index, B.getInt64(Size)});
}

/// Whether `F` can return without calling one of `Callees`.
bool returnsWithout(Function &F, const SmallSetVector<Function *, 8> &Callees) {
  SmallSetVector<BasicBlock *, 16> Reached;
  Reached.insert(&F.getEntryBlock());
  for (size_t Next = 0; Next < Reached.size(); ++Next) {
    if (any_of(*Reached[Next], [&](Instruction &I) {
          auto *Call = dyn_cast<CallBase>(&I);
          return Call && Callees.contains(Call->getCalledFunction());
        }))
      continue;
    if (isa<ReturnInst>(Reached[Next]->getTerminator()))
      return true;
    Reached.insert_range(successors(Reached[Next]));
  }
  return false;
}

/// The optimiser would turn a recursion with no base case into an endless loop. One that has a base
/// case may well rely on that.
void letEndlessRecursionOverflow(Module &M) {
  SmallSetVector<Function *, 8> Endless;
  for (Function &F : M)
    if (isUsers(F) && !F.isPresplitCoroutine())
      Endless.insert(&F);
  for (size_t Before = 0; std::exchange(Before, Endless.size()) != Endless.size();)
    for (Function *F : SmallVector<Function *>(Endless.getArrayRef()))
      if (returnsWithout(*F, Endless))
        Endless.remove(F);
  for (Function *F : Endless)
    F->addFnAttr("disable-tail-calls", "true");
}

void finish(const CheckSite &Site, const CheckPolicy &Policy) {
  if (Site.Kind == CheckSite::Division)
    checkOnlyDivisor(Site);
  if (Site.isAlwaysOn() || (Site.isOverflow() && Policy.OnOverflow == Overflow::AsEmitted))
    return;
  bool IsBounds = Site.Kind == CheckSite::Precondition || Site.Kind == CheckSite::OutOfBounds;
  if (Site.isOverflow() ? Policy.OnOverflow == Overflow::Ignore
      : IsBounds        ? !Policy.Bounds
                        : !Policy.Undefined)
    Site.remove();
  else if (Site.isOverflow())
    warnOfOverflow(Site);
  else
    reportWithValues(Site);
}

} // namespace

bool holdsArray(clang::QualType T) {
  const clang::RecordDecl *Record = T->getAsRecordDecl();
  auto IsArray = [](const clang::FieldDecl *Member) { return Member->getType()->isArrayType(); };
  return T->isArrayType() || (Record && any_of(Record->fields(), IsArray));
}

bool isPartOfCheck(const Instruction &I) {
  return I.hasMetadata(LLVMContext::MD_nosanitize) || isPatternFill(I);
}

void trustLibraryFunction(Function &F) {
  dropStackChecks(F);
  for (const CheckSite &Site : checksIn(F)) {
    // The copy in libstdc++ itself, of a member of an `extern template`, has no check.
    if (Site.Kind == CheckSite::Precondition && F.hasAvailableExternallyLinkage())
      F.setLinkage(GlobalValue::LinkOnceODRLinkage);
    if (Site.Kind != CheckSite::Precondition && !Site.isAlwaysOn())
      Site.remove();
    // The library means it as a hint, as in size(). A trap would be one more way out of a loop.
    if (Site.Kind == CheckSite::Unreachable && F.getName() != "_ZSt11unreachablev")
      changeToUnreachable(Site.Branch);
  }
  EliminateUnreachableBlocks(F);
}

bool needsGuardedRoom(const GlobalVariable &V, const CheckPolicy &Policy) {
  // The search for leaks starts from all variables that can change.
  return !V.isThreadLocal() && !V.hasSection() &&
         ((Policy.Bounds && V.hasAttribute(ArrayAttribute)) ||
          (Policy.HasSanitizer && !V.isConstant()));
}

void applyChecks(Module &M, const CheckPolicy &Policy, bool IsHot) {
  for (Function &F : M) {
    if (!Policy.Bounds) {
      dropStackChecks(F);
      continue;
    }
    checkBitsetIndex(F);
    if (!Policy.Addresses)
      markIndexing(F);
  }
  if (Policy.Bounds && IsHot) {
    if (!Policy.Addresses)
      relaxTightLoops(M);
    letEndlessRecursionOverflow(M);
  }
  for (Function &F : M) {
    for (const CheckSite &Site : checksIn(F))
      finish(Site, Policy);
    if (Policy.Bounds && isUsers(F)) {
      checkCopies(F);
      if (IsHot)
        keepFreedBlocks(F);
    }
  }
  checkIndexing(M);
}

} // namespace livecxx
