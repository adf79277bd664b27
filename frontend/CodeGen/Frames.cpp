#include "CodeGen/Frames.h"

#include "Basic/DeclTraits.h"
#include "CodeGen/StatementMarks.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace livecxx {
namespace {

/// The words of `Frame` in executor/runtime/frames.h. The slots follow them.
enum Field { Caller, CurrentSite, Depth, SlotCount, FirstSlot };

/// Whether `Room` is there from `Entry` on, unlike that of an array of variable length.
bool isFixed(const AllocaInst &Room, const Instruction &Entry) {
  return Room.isStaticAlloca() && !Room.isArrayAllocation() && Room.comesBefore(&Entry);
}

/// Where a function's prologue stores the argument that `Base` holds, or loads `this` from there.
Instruction *settingOf(Value *Base) {
  auto *This = dyn_cast_or_null<LoadInst>(Base);
  if (This)
    Base = This->getPointerOperand();
  if (isa_and_nonnull<AllocaInst>(Base))
    for (User *U : Base->users())
      if (auto *Store = dyn_cast<StoreInst>(U); Store && isa<Argument>(Store->getValueOperand()))
        return This ? cast<Instruction>(This) : Store;
  return nullptr;
}

template <class Made> Made *unchecked(Made *I) {
  I->setNoSanitizeMetadata();
  return I;
}

} // namespace

void FramePlans::takeMarks(Module &M) {
  SmallVector<Function *, 3> Kinds;
  for (StringRef Name : {FrameMark, SiteMark, LocalMark})
    if (Function *Kind = M.getFunction(Name))
      Kinds.push_back(Kind);
  SetVector<Function *> Marked;
  for (Function *Kind : Kinds)
    for (User *U : Kind->users())
      Marked.insert(cast<CallInst>(U)->getFunction());
  for (Function *F : Marked) {
    Plans[F].IsTopLevel = F->getName().starts_with(StatementPrefix);
    SmallVector<CallInst *, 32> Marks;
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I);
          Call && is_contained(Kinds, Call->getCalledOperand()))
        Marks.push_back(Call);
    // Backwards, so that what follows each mark is there to stay.
    for (CallInst *Mark : reverse(Marks))
      takeMark(*Mark);
  }
  for (Function *Kind : Kinds)
    Kind->eraseFromParent();
}

void FramePlans::takeMark(CallInst &Mark) {
  Plan &P = Plans[Mark.getFunction()];
  auto Number = [&](int N) -> unsigned {
    return cast<ConstantInt>(Mark.getArgOperand(N))->getZExtValue();
  };
  const StringRef Kind = Mark.getCalledOperand()->getName();
  if (Kind == FrameMark) {
    P.EntrySite = Number(0), P.Slots = Number(1);
    // A constructor's initialisers run before its body, where the parameters' marks are.
    for (Local &Each : P.Locals)
      if (Instruction *Set = Each.Slot < Number(2) ? settingOf(Each.Base) : nullptr;
          Set && Set->getNextNode() != &Mark)
        Each.Before = Set->getNextNode();
  } else if (Kind == SiteMark) {
    P.Sites.push_back({Mark.getNextNode(), Mark.getDebugLoc(), Number(0)});
  } else {
    P.Locals.push_back({Mark.getNextNode(), Number(0), Mark.getArgOperand(1), {}});
  }
  const DataLayout &Layout = Mark.getDataLayout();
  Mark.eraseFromParent();
  if (Kind != LocalMark)
    return;

  // What only found the address for the mark goes too, as of a reference or a capture.
  Local &L = P.Locals.back();
  for (Instruction *Step; (Step = dyn_cast<Instruction>(L.Base)) && Step->use_empty();) {
    APInt Offset(64, 0);
    if (auto *Member = dyn_cast<GEPOperator>(Step);
        Member && Member->accumulateConstantOffset(Layout, Offset))
      L.Path.insert(L.Path.begin(), Offset.getSExtValue());
    else if (isa<LoadInst>(Step))
      L.Path.insert(L.Path.begin(), std::nullopt);
    else
      break;
    L.Base = Step->getOperand(0);
    Step->eraseFromParent();
  }
}

Function &FramePlans::addDefinition(Module &M, Function *Initialiser, unsigned Site) {
  if (!Initialiser) {
    IRBuilder<> B(M.getContext());
    Initialiser = Function::Create(FunctionType::get(B.getVoidTy(), false),
                                   GlobalValue::InternalLinkage, "__livecxx_definition", M);
    Initialiser->setUWTableKind(UWTableKind::Async);
    B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Initialiser));
    B.CreateRetVoid();
  }
  Instruction &First = *Initialiser->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  Plans[Initialiser] = {Site, 0, /*IsTopLevel=*/true, {{&First, First.getDebugLoc(), Site}}, {}};
  return *Initialiser;
}

class FramePlans::Instrumenter {
public:
  Instrumenter(const Plan &P, Function &F, const ValueToValueMapTy &Copies, bool Stops)
      : P(P), F(F), M(*F.getParent()), Copies(Copies), Stops(Stops), B(F.getContext()) {}

  void run() {
    link();
    storeAddresses();
    for (const Site &Each : reverse(P.Sites))
      if (moveBefore(Each.Before))
        reach(Each);
    unlinkOnExit();
  }

private:
  Value *field(unsigned Index) {
    return B.CreateConstInBoundsGEP1_64(B.getInt64Ty(), Frame, Index);
  }
  void store(Value *V, Value *To) { unchecked(B.CreateStore(V, To)); }

  CallInst *callRuntime(StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
    const SmallVector<Type *, 1> Pointers(Arguments.size(), B.getPtrTy());
    CallInst *Call = B.CreateCall(
        M.getOrInsertFunction(Name, FunctionType::get(Result, Pointers, false)), Arguments);
    Call->setDoesNotThrow();
    return Call;
  }

  bool moveBefore(Value *Stored) {
    auto *Copy = cast_or_null<Instruction>(Stored ? Copies.lookup(Stored) : nullptr);
    if (Copy)
      B.SetInsertPoint(Copy);
    return Copy;
  }

  void link() {
    B.SetInsertPointPastAllocas(&F);
    Frame = unchecked(B.CreateAlloca(ArrayType::get(B.getInt64Ty(), FirstSlot + P.Slots)));
    CallInst *Find = callRuntime("__livecxx_newest_frame", B.getPtrTy(), {});
    Find->setDoesNotAccessMemory();
    Find->addFnAttr(Attribute::WillReturn);
    Newest = Find;
    SiteField = field(CurrentSite);
    store(unchecked(B.CreateLoad(B.getPtrTy(), Newest)), Frame);
    store(B.getInt64(P.EntrySite), SiteField);
    store(B.getInt64(0), field(Depth));
    store(B.getInt64(P.Slots), field(SlotCount));
    store(Frame, Newest);
  }

  /// An address that never changes is stored on entry, since a jump may pass its declaration.
  void storeAddresses() {
    SmallVector<Value *> OnEntry(P.Slots, ConstantPointerNull::get(B.getPtrTy())), Slots;
    for (unsigned Slot = 0; Slot < P.Slots; ++Slot)
      Slots.push_back(field(FirstSlot + Slot));
    Instruction *Entry = &*B.GetInsertPoint();
    for (const Local &Each : P.Locals) {
      Value *Address = Each.Base;
      if (Address && !match(Address, m_IntToPtr(m_ConstantInt()))) // the 3 of `int a[3][n]`
        Address = Copies.lookup(Address);
      if (!Address) // A `static` that the function never uses is not in the unit.
        continue;
      auto *Room = dyn_cast<AllocaInst>(Address);
      if (Each.Path.empty() && (!isa<Instruction>(Address) || (Room && isFixed(*Room, *Entry)))) {
        // It would have been in a register, where no access can go astray.
        if (Room && isAllocaPromotable(Room))
          unchecked(Room);
        OnEntry[Each.Slot] = Address;
      } else if (moveBefore(Each.Before)) {
        for (std::optional<int64_t> Offset : Each.Path)
          Address = Offset ? B.CreatePtrAdd(Address, B.getInt64(*Offset))
                           : unchecked(B.CreateLoad(B.getPtrTy(), Address));
        store(Address, Slots[Each.Slot]);
      }
    }
    B.SetInsertPoint(Entry);
    for (auto [Address, Slot] : zip(OnEntry, Slots))
      store(Address, Slot);
  }

  void reach(const Site &At) {
    B.SetCurrentDebugLocation(At.Line);
    store(B.getInt64(At.Number), SiteField);
    store(Frame, Newest); // A longjmp() unlinks nothing.
    if (Stops)
      return void(callRuntime("__livecxx_step", B.getVoidTy(), Frame));
    // This has no code, but the optimiser must have done every store by then.
    CallInst *Barrier = B.CreateCall(
        InlineAsm::get(FunctionType::get(B.getVoidTy(), false), "", "", /*hasSideEffects=*/true));
    Barrier->setDoesNotThrow();
    Barrier->setMemoryEffects(MemoryEffects::readOnly() | MemoryEffects::inaccessibleMemOnly());
  }

  void unlinkOnExit() {
    const bool Unwinds = !P.IsTopLevel && !F.doesNotThrow();
    if (Unwinds && !F.hasPersonalityFn())
      F.setPersonalityFn(cast<Constant>(
          M.getOrInsertFunction("__gxx_personality_v0", FunctionType::get(B.getInt32Ty(), true))
              .getCallee()));
    // The unwinder passes by a landing pad that only has handlers of other types.
    for (BasicBlock &Block : F)
      if (LandingPadInst *Pad = Block.getLandingPadInst(); Pad && Unwinds)
        Pad->setCleanup(true);
    EscapeEnumerator Exits(F, "", Unwinds);
    while (IRBuilder<> *Exit = Exits.Next()) {
      B.SetInsertPoint(&*Exit->GetInsertPoint());
      store(unchecked(B.CreateLoad(B.getPtrTy(), Frame)), Newest);
      if (Stops && isa<ReturnInst>(B.GetInsertPoint()))
        callRuntime("__livecxx_return", B.getVoidTy(), Frame);
    }
  }

  const Plan &P;
  Function &F;
  Module &M;
  const ValueToValueMapTy &Copies;
  const bool Stops;
  IRBuilder<> B;
  Value *Frame = nullptr, *SiteField = nullptr;
  /// The address of this thread's pointer to its newest frame.
  Value *Newest = nullptr;
};

void FramePlans::instrument(const Function &Stored, Function &Copy, const ValueToValueMapTy &Copies,
                            CheckPolicy::Frames Kind) const {
  if (auto Found = Plans.find(&Stored); Found != Plans.end() && Kind != CheckPolicy::Frames::None)
    Instrumenter(Found->second, Copy, Copies, Kind == CheckPolicy::Frames::WithStops).run();
}

} // namespace livecxx
