#include "CodeGen/PointerChecks.h"

#include "CodeGen/CheckSites.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace livecxx {
namespace {

constexpr StringLiteral IndexMark = "livecxx.index";

/// As in executor/allocator/heap.h.
constexpr uint64_t GuardedPages = 1 << 16, PageBits = 12, Unlimited = uint64_t(1) << 62;

/// The bytes of an object on each side of a pointer into it. Very many, if it is not known.
struct Surroundings {
  Value *Before, *After;
};

/// It has no branch and its loads are invariant, so all of it can be taken out of a loop.
Surroundings surroundingsOf(IRBuilderBase &B, Value *Pointer) {
  Type *Word = B.getInt64Ty();
  auto *Table = StructType::get(Word, ArrayType::get(ArrayType::get(Word, 2), GuardedPages + 1));
  Constant *Guarded =
      B.GetInsertBlock()->getModule()->getOrInsertGlobal("__livecxx_guarded", Table);
  auto Load = [&](Value *From) {
    LoadInst *Loaded = B.CreateAlignedLoad(Word, From, Align(8));
    for (unsigned Kind : {LLVMContext::MD_invariant_load, LLVMContext::MD_nosanitize})
      Loaded->setMetadata(Kind, MDNode::get(B.getContext(), {}));
    return Loaded;
  };
  Value *Address = B.CreatePtrToInt(Pointer, Word);
  Value *Page = B.CreateLShr(B.CreateSub(Address, Load(Guarded)), PageBits);
  Page = B.CreateBinaryIntrinsic(Intrinsic::umin, Page, B.getInt64(GuardedPages));
  auto Field = [&](unsigned Number) {
    return Load(B.CreateInBoundsGEP(Table, Guarded,
                                    {B.getInt64(0), B.getInt32(1), Page, B.getInt64(Number)}));
  };
  Value *Before = B.CreateSub(Address, Field(0));
  Value *After = B.CreateSub(B.CreateAdd(Field(1), B.getInt64(Unlimited)), Before);

  // Once the optimiser finds the object, the table is not needed, and a local array can stay in
  // registers. It says -1 if it cannot, and 0 for `a - 1`, which old code uses to count from 1.
  Value *Known = B.CreateIntrinsic(Intrinsic::objectsize, {Word, B.getPtrTy()},
                                   {Pointer, B.getFalse(), B.getTrue(), B.getFalse()});
  Value *IsKnown = B.CreateICmpSGT(Known, B.getInt64(0));
  return {B.CreateSelect(IsKnown, B.getInt64(Unlimited >> 1), Before),
          B.CreateSelect(IsKnown, Known, After)};
}

/// Whether `Pointer` is an object's pointer to its vtable, which CodeGen indexes for itself.
bool isInVtable(const Value &Pointer) {
  auto *Load = dyn_cast<LoadInst>(&Pointer);
  MDNode *Tag = Load ? Load->getMetadata(LLVMContext::MD_tbaa) : nullptr;
  return Tag && Tag->isTBAAVtableAccess();
}

/// The `p + i` that `Pointer` is, or is a member of, where `p` is a pointer and not an array.
GetElementPtrInst *elementOf(Value *Pointer) {
  while (auto *Step = dyn_cast<GetElementPtrInst>(Pointer)) {
    Pointer = Step->getPointerOperand();
    if (Step->getNumIndices() != 1 || !isa<LoadInst, CallBase>(Pointer))
      continue;
    return Step->getOperand(1)->getType()->isIntegerTy(64) && !isInVtable(*Pointer) ? Step
                                                                                    : nullptr;
  }
  return nullptr;
}

/// What `I` reads, writes, or binds a reference to.
SmallVector<Value *, 2> accessedBy(Instruction &I) {
  if (Value *Pointer = getLoadStorePointerOperand(&I))
    return {Pointer};
  SmallVector<Value *, 2> All;
  if (auto *Call = dyn_cast<CallBase>(&I))
    for (Use &Argument : Call->args())
      if (Call->getParamDereferenceableBytes(Argument.getOperandNo()) ||
          (isa<MemTransferInst>(Call) && Call->hasMetadata(LLVMContext::MD_tbaa_struct)))
        All.push_back(Argument);
  return All;
}

/// The size of the array of characters that `Pointer` is, if that is a member. The last member may
/// be meant to run on.
std::optional<uint64_t> sizeOfMember(Value *Pointer, const DataLayout &Layout) {
  auto *Step = dyn_cast<GEPOperator>(Pointer);
  if (Step && Step->getSourceElementType()->isArrayTy() && Step->hasAllZeroIndices())
    Step = dyn_cast<GEPOperator>(Pointer = Step->getPointerOperand());
  auto *Variable = dyn_cast<GlobalVariable>(Pointer);
  Type *Outer = Variable ? Variable->getValueType() : Step ? Step->getSourceElementType() : nullptr;
  auto *Record = dyn_cast_or_null<StructType>(Outer);
  if (!Record || !Record->hasName() || Record->getName().starts_with("union") ||
      !Record->getNumElements() || (Step && Step->getNumIndices() != 2))
    return {};
  unsigned Field = Step ? cast<ConstantInt>(Step->getOperand(2))->getZExtValue() : 0;
  Type *Member = Record->getElementType(Field);
  if (!Member->isArrayTy() || Member->getArrayElementType()->isAggregateType() ||
      Member->getArrayNumElements() < 2 || Field + 1 == Record->getNumElements())
    return {};
  return Layout.getTypeAllocSize(Member);
}

Value *roomAt(IRBuilderBase &B, Value *Pointer, bool IsText) {
  const DataLayout &Layout = B.GetInsertBlock()->getDataLayout();
  if (std::optional<uint64_t> Size = IsText ? sizeOfMember(Pointer, Layout) : std::nullopt)
    return B.getInt64(*Size);
  // `objectsize` does not trust the type of a variable that is only declared.
  APInt Offset(64, 0);
  auto *Variable = dyn_cast<GlobalVariable>(
      Pointer->stripAndAccumulateConstantOffsets(Layout, Offset, /*AllowNonInbounds=*/false));
  if (Variable && Variable->getValueType()->isArrayTy())
    if (uint64_t Size = Layout.getTypeAllocSize(Variable->getValueType()); Offset.ult(Size))
      return B.getInt64(Size - Offset.getZExtValue());
  return B.CreateBinaryIntrinsic(Intrinsic::smax, surroundingsOf(B, Pointer).After, B.getInt64(0));
}

void requireRoom(CallBase &Call, StringRef Name, Value *Pointer, Value *Size, bool IsWrite,
                 bool IsText = false) {
  IRBuilder<> B(&Call);
  Size = B.CreateZExt(Size, B.getInt64Ty());
  Value *Room = roomAt(B, Pointer, IsText);
  Value *IsShort = B.CreateICmpUGT(Size, Room);
  if (IsShort == B.getFalse())
    return;
  beginFailure(B, IsShort, Call);
  callReporter(B, "__livecxx_no_room",
               {B.CreateGlobalString(Name), Pointer, Size, Room, B.getInt64(IsWrite)});
}

/// CodeGen copies and clears objects with the same intrinsics, at lengths that cannot be wrong.
bool isCallInSource(const MemIntrinsic &Call) {
  // Nor is it worth checking the idiom that stores a local number's bytes.
  auto *Transfer = dyn_cast<MemTransferInst>(&Call);
  auto *Length = dyn_cast<ConstantInt>(Call.getLength());
  if (Transfer && Length && Length->getZExtValue() <= 8 &&
      isa<AllocaInst>(Transfer->getRawSource()))
    return false;
  return !Call.hasMetadata(LLVMContext::MD_tbaa_struct) &&
         !Call.hasMetadata(LLVMContext::MD_tbaa) && !Call.hasMetadata(LLVMContext::MD_annotation) &&
         !(isa<Constant>(Call.getLength()) && isa<AllocaInst>(Call.getRawDest()));
}

/// The runtime's version finds out how much is to be written.
void callWithRoom(CallInst &Call, StringRef Name) {
  IRBuilder<> B(&Call);
  SmallVector<Value *> Arguments{roomAt(B, Call.getArgOperand(0), /*IsText=*/true)};
  SmallVector<Type *> Types{B.getInt64Ty()};
  SmallVector<AttributeSet> Passing{{}};
  append_range(Arguments, Call.args());
  append_range(Types, Call.getFunctionType()->params());
  for (unsigned Number : seq(Call.arg_size()))
    Passing.push_back(Call.getParamAttributes(Number));
  auto *Signature = FunctionType::get(Call.getType(), Types, Call.getFunctionType()->isVarArg());
  CallInst *Checked = B.CreateCall(
      Call.getModule()->getOrInsertFunction(("__livecxx_" + Name).str(), Signature), Arguments);
  Checked->setAttributes(AttributeList::get(B.getContext(), {}, {}, Passing));
  Checked->setDoesNotThrow();
  Checked->setTailCallKind(CallInst::TCK_NoTail);
  Call.replaceAllUsesWith(Checked);
  Call.eraseFromParent();
}

/// The name of the C library's function that `Call` calls, or nothing.
StringRef libraryCallee(const CallBase &Call) {
  Function *Callee = Call.getCalledFunction();
  return Callee && Callee->isDeclaration() && !Callee->hasFnAttribute(OwnAttribute)
             ? Callee->getName()
             : "";
}

void checkCopy(CallBase &Call) {
  if (auto *Copy = dyn_cast<MemIntrinsic>(&Call)) {
    StringRef Name = isa<MemSetInst>(Copy)    ? "memset"
                     : isa<MemMoveInst>(Copy) ? "memmove"
                                              : "memcpy";
    if (!isCallInSource(*Copy))
      return;
    requireRoom(Call, Name, Copy->getRawDest(), Copy->getLength(), /*IsWrite=*/true);
    if (auto *Transfer = dyn_cast<MemTransferInst>(Copy))
      requireRoom(Call, Name, Transfer->getRawSource(), Copy->getLength(), /*IsWrite=*/false);
    return;
  }
  StringRef Name = libraryCallee(Call);
  auto Takes = [&](unsigned Pointer, unsigned Length) {
    return std::max(Pointer, Length) < Call.arg_size() &&
           Call.getArgOperand(Pointer)->getType()->isPointerTy() &&
           Call.getArgOperand(Length)->getType()->isIntegerTy();
  };
  auto Require = [&](unsigned Pointer, unsigned Length, bool IsText) {
    if (Takes(Pointer, Length))
      requireRoom(Call, Name, Call.getArgOperand(Pointer), Call.getArgOperand(Length), true,
                  IsText);
  };
  if (is_contained({"strcpy", "stpcpy", "strcat", "strncat", "wcscpy", "wcscat", "sprintf",
                    "snprintf", "vsprintf", "vsnprintf"},
                   Name)) {
    if (isa<CallInst>(Call) && !Call.arg_empty() && Call.getArgOperand(0)->getType()->isPointerTy())
      callWithRoom(cast<CallInst>(Call), Name);
  } else if (Name == "strncpy" || Name == "stpncpy") {
    Require(0, 2, /*IsText=*/true);
  } else if (Name == "fgets") {
    Require(0, 1, /*IsText=*/true);
  } else if (Name == "read") {
    Require(1, 2, /*IsText=*/false);
  } else if (Name == "fread" && Takes(0, 1) && Takes(0, 2)) {
    Value *Size = IRBuilder<>(&Call).CreateMul(Call.getArgOperand(1), Call.getArgOperand(2));
    requireRoom(Call, Name, Call.getArgOperand(0), Size, /*IsWrite=*/true);
  }
}

SmallVector<CallBase *> callsIn(Function &F) {
  SmallVector<CallBase *> All;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I))
      All.push_back(Call);
  return All;
}

} // namespace

void markIndexing(Function &F) {
  // These give a reference to `get()[i]`, and do not know the length themselves.
  bool IsSmartArray = F.getName().ends_with("ixEm") || F.getName().ends_with("ixEl");
  IsSmartArray &= F.getName().starts_with("_ZNKSt10unique_ptrIA_") ||
                  F.getName().starts_with("_ZNKSt19__shared_ptr_accessIA_");
  if (!isUsers(F) && !IsSmartArray)
    return;
  SmallPtrSet<Value *, 8> Marked;
  for (Instruction &I : instructions(F))
    for (Value *Pointer : IsSmartArray &&isa<ReturnInst>(I) ? SmallVector<Value *, 2>(I.operands())
                                                            : accessedBy(I)) {
      GetElementPtrInst *Element = elementOf(Pointer);
      if (!Element || !Marked.insert(Element).second)
        continue;
      uint64_t Stride = F.getDataLayout().getTypeAllocSize(Element->getSourceElementType());
      IRBuilder<> B(&I);
      FunctionCallee Mark = F.getParent()->getOrInsertFunction(
          IndexMark, B.getVoidTy(), B.getPtrTy(), B.getInt64Ty(), B.getInt64Ty());
      if (Stride)
        B.CreateCall(Mark, {Element->getOperand(0), Element->getOperand(1), B.getInt64(Stride)});
    }
}

Value *baseOfIndexMark(const Instruction &I) {
  auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->getCalledOperand()->getName() == IndexMark ? Call->getArgOperand(0)
                                                                  : nullptr;
}

void checkIndexing(Module &M) {
  Function *Mark = M.getFunction(IndexMark);
  if (!Mark)
    return;
  while (!Mark->use_empty()) {
    auto *Call = cast<CallInst>(Mark->user_back());
    Value *Base = Call->getArgOperand(0), *Index = Call->getArgOperand(1),
          *Stride = Call->getArgOperand(2);
    IRBuilder<> B(Call);
    // In elements, so that the optimiser can count the rounds until the check would fail.
    auto [Before, After] = surroundingsOf(B, Base);
    Before = B.CreateSDiv(Before, Stride);
    Value *Count = B.CreateAdd(Before, B.CreateSDiv(After, Stride));
    beginFailure(B, B.CreateICmpUGE(B.CreateAdd(Index, Before), Count), *Call);
    callReporter(B, "__livecxx_bad_index", {Base, Index, Stride});
    Call->eraseFromParent();
  }
  Mark->eraseFromParent();
}

void checkCopies(Function &F) {
  for (CallBase *Call : callsIn(F))
    checkCopy(*Call);
}

void keepFreedBlocks(Function &F) {
  for (CallBase *Call : callsIn(F)) {
    StringRef Name = libraryCallee(*Call);
    if (Name != "free" && !Name.starts_with("_ZdlPv") && !Name.starts_with("_ZdaPv"))
      continue;
    IRBuilder<> B(Call);
    auto *Signature = FunctionType::get(B.getVoidTy(), B.getPtrTy(), /*isVarArg=*/false);
    if (Call->arg_empty() || !Call->getArgOperand(0)->getType()->isPointerTy())
      continue;
    B.CreateCall(InlineAsm::get(Signature, "", "r,~{memory}", /*hasSideEffects=*/true),
                 Call->getArgOperand(0))
        ->setDoesNotThrow();
    // The report names the line that freed the block.
    Call->addFnAttr(Attribute::NoMerge);
    if (auto *Plain = dyn_cast<CallInst>(Call); Plain && !Plain->isMustTailCall())
      Plain->setTailCallKind(CallInst::TCK_NoTail);
  }
}

} // namespace livecxx
