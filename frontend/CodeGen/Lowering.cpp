#include "CodeGen/Lowering.h"

#include "Basic/AbiTags.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace livecxx {
namespace {

Align alignmentOf(const GlobalVariable &V) { return V.getDataLayout().getPreferredAlign(&V); }

uint64_t sizeOf(const GlobalVariable &V) {
  return V.getValueType()->isSized() ? V.getDataLayout().getTypeAllocSize(V.getValueType()) : 0;
}

GlobalVariable *createConstant(Module &M, Constant *Value) {
  return new GlobalVariable(M, Value->getType(), true, GlobalValue::PrivateLinkage, Value);
}

/// The uses of `V` by instructions, once constant expressions over it have become instructions.
SmallVector<Use *> instructionUses(GlobalVariable &V) {
  convertUsersOfConstantsToInstructions({&V});
  SmallVector<Use *> Uses;
  for (Use &U : V.uses())
    if (isa<Instruction>(U.getUser()))
      Uses.push_back(&U);
  return Uses;
}

constexpr unsigned ControlBlockSize = 32;

/// The control block of a thread-local variable, with room for its module and offset.
Constant *emulationControl(GlobalVariable &V) {
  IRBuilder<> B(V.getContext());
  Constant *Null = Constant::getNullValue(B.getPtrTy());
  Constant *First = V.getInitializer();
  return ConstantStruct::getAnon(
      {B.getInt64(sizeOf(V)), B.getInt64(alignmentOf(V).value()), Null,
       First->isNullValue() ? Null : createConstant(*V.getParent(), First), Null, Null});
}

/// CodeGen wraps the initialisers of each priority in a function, even if there is one, or none.
Function *unwrap(Function &F) {
  if (!F.getName().starts_with("_GLOBAL__") || F.getInstructionCount() > 2)
    return &F;
  auto *Call = dyn_cast<CallInst>(&F.front().front());
  return Call ? Call->getCalledFunction() : nullptr;
}

} // namespace

std::vector<Constructor> takeConstructors(Module &M) {
  std::vector<Constructor> All;
  if (GlobalVariable *List = M.getNamedGlobal("llvm.global_ctors")) {
    for (Value *Operand : List->getInitializer()->operands()) {
      auto *Entry = cast<ConstantStruct>(Operand);
      if (Function *F = unwrap(*cast<Function>(Entry->getOperand(1))))
        All.push_back({unsigned(cast<ConstantInt>(Entry->getOperand(0))->getZExtValue()), F,
                       dyn_cast<GlobalVariable>(Entry->getOperand(2))});
    }
    List->eraseFromParent();
  }
  stable_sort(All, [](const auto &A, const auto &B) { return A.Priority < B.Priority; });
  return All;
}

bool isVariableHelper(const Function &F) { return F.getName().starts_with("__cxx_global_"); }

void registerCleanupsWith(Function &Initialiser, GlobalVariable &Handle) {
  for (Instruction &I : instructions(Initialiser)) {
    auto *Call = dyn_cast<CallBase>(&I);
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (Callee && isVariableHelper(*Callee))
      registerCleanupsWith(*Callee, Handle);
    else if (Callee && Callee->getName() == "__cxa_atexit" && isVariableHelper(Initialiser))
      Call->setArgOperand(2, &Handle);
  }
}

SmallVector<CallBase *> cleanupRegistrations(Module &M) {
  SmallVector<CallBase *> Calls;
  if (Function *Register = M.getFunction("__cxa_atexit"))
    for (User *U : Register->users())
      if (auto *Call = dyn_cast<CallBase>(U);
          Call && Call->getCalledFunction() == Register && Call->arg_size() == 3)
        Calls.push_back(Call);
  return Calls;
}

void registerCleanupsWithObjects(Module &M) {
  for (CallBase *Call : cleanupRegistrations(M)) {
    auto *Object = dyn_cast<GlobalVariable>(Call->getArgOperand(1));
    // The destructor of an array takes no argument, and names the array itself.
    if (auto *Destructor = dyn_cast<Function>(Call->getArgOperand(0));
        Destructor && isVariableHelper(*Destructor))
      for (Instruction &I : instructions(*Destructor))
        for (Value *Operand : I.operands())
          if (!Object && Operand->getType()->isPointerTy())
            Object = dyn_cast<GlobalVariable>(Operand->stripInBoundsConstantOffsets());
    if (Object && Call->getArgOperand(2)->getName() == "__dso_handle")
      Call->setArgOperand(2, Object);
  }
}

void lowerIndirectFunctions(Module &M) {
  for (GlobalIFunc &Indirect : make_early_inc_range(M.ifuncs())) {
    auto *F =
        Function::Create(cast<FunctionType>(Indirect.getValueType()), Indirect.getLinkage(), "", M);
    F->takeName(&Indirect);
    // An ifunc has no attributes, so only a call of it says how the arguments are passed.
    for (User *U : Indirect.users())
      if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getCalledOperand() == &Indirect)
        F->setAttributes(Call->getAttributes().removeFnAttributes(M.getContext()));
    AttributeList Passing = F->getAttributes();
    F->addFnAttr(Attribute::NoInline);
    F->setUWTableKind(UWTableKind::Default);

    auto *Start = BasicBlock::Create(M.getContext(), "", F);
    auto *Ask = BasicBlock::Create(M.getContext(), "", F);
    auto *Jump = BasicBlock::Create(M.getContext(), "", F);
    IRBuilder<> B(Start);
    auto *Chosen = new GlobalVariable(M, B.getPtrTy(), false, GlobalValue::InternalLinkage,
                                      Constant::getNullValue(B.getPtrTy()), "__chosen");
    B.CreateCondBr(B.CreateIsNull(B.CreateLoad(B.getPtrTy(), Chosen)), Ask, Jump);
    B.SetInsertPoint(Ask);
    B.CreateStore(B.CreateCall(FunctionType::get(B.getPtrTy(), false), Indirect.getResolver()),
                  Chosen);
    B.CreateBr(Jump);
    B.SetInsertPoint(Jump);
    SmallVector<Value *> Arguments(make_pointer_range(F->args()));
    CallInst *Call =
        B.CreateCall(F->getFunctionType(), B.CreateLoad(B.getPtrTy(), Chosen), Arguments);
    Call->setAttributes(Passing);
    Call->setTailCallKind(CallInst::TCK_MustTail);
    Call->getType()->isVoidTy() ? B.CreateRetVoid() : B.CreateRet(Call);

    Indirect.replaceAllUsesWith(F);
    Indirect.eraseFromParent();
  }
}

std::string specialName(StringRef Code, StringRef Variable) {
  if (Variable.consume_front("_Z"))
    return ("_Z" + Code + Variable).str();
  return ("_Z" + Code + Twine(Variable.size()) + Variable).str();
}

void defineThreadWrapper(GlobalVariable &Variable) {
  Module &M = *Variable.getParent();
  std::string Name = specialName("TW", Variable.getName());
  if (M.getFunction(Name))
    return;
  IRBuilder<> B(M.getContext());
  auto *F = Function::Create(FunctionType::get(B.getPtrTy(), false), GlobalValue::InternalLinkage,
                             Name, M);
  F->setUWTableKind(UWTableKind::Default);
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
  if (Function *Initialiser = M.getFunction("__tls_init"))
    B.CreateCall(Initialiser);
  B.CreateRet(B.CreateThreadLocalAddress(&Variable));
}

void lowerThreadLocal(GlobalVariable &Variable, ThreadStorage Storage) {
  Module &M = *Variable.getParent();
  IRBuilder<> B(M.getContext());
  Constant *Control;
  StringRef Finder = "__emutls_get_address";
  if (Storage == ThreadStorage::OfLibrary) {
    Finder = "__livecxx_library_tls";
    Constant *Name = ConstantDataArray::getString(M.getContext(), Variable.getName());
    // The second field only makes the linker look for the variable's library.
    auto *Need = new GlobalVariable(M, B.getInt8Ty(), false, GlobalValue::ExternalLinkage, nullptr);
    Need->takeName(&Variable);
    Control = createConstant(M, ConstantStruct::getAnon({createConstant(M, Name), Need}));
  } else {
    Constant *Value = Variable.isDeclaration() ? nullptr : emulationControl(Variable);
    Control = new GlobalVariable(M, Value ? Value->getType() : B.getPtrTy(), false,
                                 GlobalValue::ExternalLinkage, Value);
    Control->takeName(&Variable);
  }
  if (Storage == ThreadStorage::Shared) {
    Finder = "__tls_get_addr";
    Control = cast<Constant>(B.CreatePtrAdd(Control, B.getInt64(ControlBlockSize)));
  }
  FunctionCallee Find = M.getOrInsertFunction(Finder, B.getPtrTy(), B.getPtrTy());

  for (Use *U : instructionUses(Variable)) {
    auto *User = cast<Instruction>(U->getUser());
    auto *Phi = dyn_cast<PHINode>(User);
    B.SetInsertPoint(Phi ? Phi->getIncomingBlock(*U)->getTerminator() : User);
    // The answer is the same throughout a thread, so the optimiser may take it out of loops.
    CallInst *Address = B.CreateCall(Find, Control);
    Address->setDoesNotAccessMemory();
    Address->setDoesNotThrow();
    Address->addFnAttr(Attribute::WillReturn);
    auto *Marker = dyn_cast<IntrinsicInst>(User);
    if (Marker && Marker->getIntrinsicID() == Intrinsic::threadlocal_address) {
      Marker->replaceAllUsesWith(Address);
      Marker->eraseFromParent();
    } else {
      U->set(Address);
    }
  }
  Variable.eraseFromParent();
}

void reachThrough(GlobalVariable &Variable, GlobalVariable &Slot,
                  function_ref<bool(const Function &)> Applies) {
  LLVMContext &Context = Variable.getContext();
  auto Number = [&](uint64_t N) {
    return MDNode::get(Context,
                       ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(Context), N)));
  };
  DenseMap<Function *, LoadInst *> Loads;
  for (Use *U : instructionUses(Variable)) {
    Function *F = cast<Instruction>(U->getUser())->getFunction();
    if (!Applies(*F))
      continue;
    LoadInst *&Load = Loads[F];
    if (!Load) {
      // The slot changes only between steps, so a loop pays nothing for it.
      IRBuilder<> B(&F->getEntryBlock(), F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Load = B.CreateLoad(B.getPtrTy(), &Slot);
      for (unsigned Kind :
           {LLVMContext::MD_invariant_load, LLVMContext::MD_nonnull, LLVMContext::MD_noundef})
        Load->setMetadata(Kind, MDNode::get(Context, {}));
      Load->setMetadata(LLVMContext::MD_dereferenceable, Number(sizeOf(Variable)));
      Load->setMetadata(LLVMContext::MD_align, Number(Variable.getAlign().valueOrOne().value()));
    }
    U->set(Load);
  }
}

void untagTypeNames(Module &M, const StringSet<> &Own) {
  for (GlobalVariable &Name : M.globals()) {
    StringRef Tagged = Name.getName();
    if (!Name.hasInitializer() || !Tagged.consume_front("_ZTS"))
      continue;
    // libstdc++ compares names that start with a star by address, and does not show the star.
    // A type's first definition needs one too, or it would equal its second.
    if (std::string Plain = withoutTags(Tagged); Plain != Tagged || Own.contains(Name.getName()))
      Name.replaceInitializer(
          ConstantDataArray::getString(M.getContext(), "*" + Plain + '\0' + Tagged.str()));
  }
}

} // namespace livecxx
