#include "CodeGen/TightLoops.h"

#include "Basic/DeclTraits.h"
#include "CodeGen/CheckSites.h"
#include "CodeGen/LoopMarks.h"
#include "CodeGen/PointerChecks.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace livecxx {
namespace {

/// A loop that runs once, for up to this many rounds, is checked in about a millisecond.
constexpr int64_t FewRounds = 1'000'000;

/// How one round of a loop depends on the last. Variables are still in memory, so this follows
/// their values through one round.
class Round {
public:
  Round(Loop &L, LoopInfo &Loops, const DominatorTree &Dominators) {
    LoopBlocksRPO Order(&L);
    Order.perform(&Loops);
    for (BasicBlock *Block : Order)
      for (Instruction &I : *Block)
        if (auto *Store = dyn_cast<StoreInst>(&I))
          noteStore(*Store);
    for (BasicBlock *Block : Order) {
      bool IsAlways = L.getLoopLatch() && Dominators.dominates(Block, L.getLoopLatch());
      for (Instruction &I : *Block)
        follow(I, IsAlways);
    }
  }

  /// Whether it does more with an earlier round's result than to add to it.
  bool hasRecurrence() const {
    for (auto [Number, Last] : enumerate(Current)) {
      uint64_t Self = uint64_t(1) << Number, Reached = Last.Any & ~Self;
      for (size_t Step = 0; Step < Current.size(); ++Step)
        for (auto [Other, Its] : enumerate(Current))
          Reached |= Reached >> Other & 1 ? Its.Any : 0;
      if ((Last.Nonlinear | Reached) & Self)
        return true;
    }
    return ReadsEarlierElement;
  }

  bool varies(Value *V) const { return Values.lookup(V).Any || isa<CallBase>(V); }

private:
  /// The variables, one bit each, on whose values at the start of the round something depends.
  struct Dependence {
    uint64_t Any = 0, Nonlinear = 0;
    /// Whether it is computed from something like `i - 1`.
    bool LooksBack = false;

    void operator|=(const Dependence &Other) {
      Any |= Other.Any, Nonlinear |= Other.Nonlinear, LooksBack |= Other.LooksBack;
    }
  };
  /// An object and an offset into it.
  using Place = std::pair<const Value *, int64_t>;

  static Place placeOf(const Instruction &Access, const Value *Pointer) {
    APInt Offset(64, 0);
    Pointer = Pointer->stripAndAccumulateConstantOffsets(Access.getDataLayout(), Offset, true);
    return {Pointer, Offset.getSExtValue()};
  }

  /// The variable, and the member of it, through which an element is reached.
  static Place containerOf(const Instruction &Access, const Value *Pointer) {
    for (int64_t Member = 0;;) {
      auto [Base, Offset] = placeOf(Access, Pointer);
      Member += Offset;
      if (auto *Call = dyn_cast<CallBase>(Base); Call && !Call->arg_empty())
        Pointer = Call->getArgOperand(0);
      else if (isa<LoadInst, GetElementPtrInst>(Base))
        Pointer = cast<Instruction>(Base)->getOperand(0);
      else
        return {Base, Member};
      if (!Pointer->getType()->isPointerTy())
        return {Base, Member};
    }
  }

  void noteStore(StoreInst &Store) {
    Place At = placeOf(Store, Store.getPointerOperand());
    if (!isa<AllocaInst, GlobalVariable>(At.first))
      Written.insert(containerOf(Store, Store.getPointerOperand()));
    else if (Current.size() < 64 && Numbers.try_emplace(At, Current.size()).second)
      Current.push_back({uint64_t(1) << Current.size()});
  }

  void follow(Instruction &I, bool IsAlways) {
    if (Value *Pointer = getLoadStorePointerOperand(&I)) {
      auto Variable = Numbers.find(placeOf(I, Pointer));
      if (Variable != Numbers.end() && isa<LoadInst>(I)) {
        Values[&I] = Current[Variable->second];
      } else if (Variable != Numbers.end()) {
        if (IsAlways)
          Current[Variable->second] = {};
        Current[Variable->second] |= Values.lookup(I.getOperand(0));
      } else if (Dependence At = Values.lookup(Pointer); isa<LoadInst>(I)) {
        ReadsEarlierElement |= At.LooksBack && Written.contains(containerOf(I, Pointer));
        Values[&I] = {At.Any, At.Any};
      }
      return;
    }
    Dependence Result;
    for (Value *Operand : drop_begin(I.operands(), isa<SelectInst>(I))) {
      Dependence Part = Values.lookup(Operand);
      if (!isa<PHINode, SelectInst>(I))
        Result.Nonlinear |= Result.Any & Part.Any;
      Result |= Part;
    }
    auto *Checked = dyn_cast<WithOverflowInst>(&I);
    unsigned Operation = Checked ? unsigned(Checked->getBinaryOp()) : I.getOpcode();
    if (!isReducible(I, Operation))
      Result.Nonlinear = Result.Any;
    Result.LooksBack |=
        Operation == Instruction::Sub && Result.Any && isa<ConstantInt>(I.getOperand(1));
    Values[&I] = Result;
  }

  /// A product is left out: one of integers overflows long before a vector would pay.
  static bool isReducible(const Instruction &I, unsigned Operation) {
    using Op = Instruction;
    return is_contained<unsigned>({Op::Add, Op::Sub, Op::FAdd, Op::FSub, Op::FMul, Op::And, Op::Or,
                                   Op::Xor, Op::PHI, Op::Select, Op::ExtractValue,
                                   Op::GetElementPtr},
                                  Operation) ||
           isa<CastInst>(I) || (isa<IntrinsicInst>(I) && !isa<WithOverflowInst>(I));
  }

  DenseMap<Place, unsigned> Numbers;
  SmallVector<Dependence> Current;
  DenseMap<const Value *, Dependence> Values;
  DenseSet<Place> Written;
  bool ReadsEarlierElement = false;
};

bool isLoopMark(const Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  return Call && Call->getCalledOperand()->getName() == LoopMark;
}

/// Whether `L` has few rounds, in code that runs once.
bool isBrief(const Loop &L) {
  StringRef Name = L.getHeader()->getParent()->getName();
  if (!L.isOutermost() || !(Name == "main" || Name.starts_with(StatementPrefix)))
    return false;
  for (BasicBlock *Block : L.blocks())
    if (auto Mark = find_if(*Block, isLoopMark); Mark != Block->end()) {
      uint64_t Rounds = cast<ConstantInt>(Mark->getOperand(1))->getZExtValue();
      return Rounds && Rounds <= FewRounds;
    }
  return false;
}

/// The block with the `++i` of a loop that has a condition. To check that would hide from the
/// optimiser how many rounds there are.
BasicBlock *stepOfCounter(const Loop &L) {
  BasicBlock *Latch = L.getLoopLatch();
  BasicBlock *Step = Latch && Latch->size() == 2 ? Latch->getSinglePredecessor() : nullptr;
  std::optional<CheckSite> Site = Step ? checkEnding(*Step) : std::nullopt;
  if (!Site || !Site->isOverflow() || Site->arithmetic()->getBinaryOp() == Instruction::Mul)
    return nullptr;
  auto *By = dyn_cast<ConstantInt>(Site->arithmetic()->getRHS());
  return By && By->getValue().abs().isOne() && L.isLoopExiting(L.getHeader()) ? Step : nullptr;
}

/// Puts a copy of the first round before the loop. A load cannot be hoisted past a check that may
/// fail, as those of `m[i][j]` would have to be. After this the optimiser finds them done already.
void peel(Loop &L) {
  BasicBlock *Header = L.getHeader(), *Before = L.getLoopPredecessor();
  // The blocks that report a failure use the loop's values, and so are copied too.
  SmallSetVector<BasicBlock *, 16> Blocks(L.block_begin(), L.block_end());
  for (BasicBlock *Block : L.blocks())
    if (std::optional<CheckSite> Site = checkEnding(*Block))
      Blocks.insert(Site->Failure->getParent());
  auto IsSelfContained = [&](BasicBlock *Block) {
    auto IsInside = [&](User *U) { return Blocks.contains(cast<Instruction>(U)->getParent()); };
    auto HasNoPhi = [&](BasicBlock *Next) {
      return (Next != Header && Blocks.contains(Next)) || Next->phis().empty();
    };
    return !Block->hasAddressTaken() && all_of(successors(Block), HasNoPhi) &&
           all_of(*Block, [&](Instruction &I) { return all_of(I.users(), IsInside); });
  };
  if (!Before || !all_of(Blocks, IsSelfContained))
    return;
  ValueToValueMapTy Copies;
  SmallVector<BasicBlock *> First;
  for (BasicBlock *Block : Blocks)
    Copies[Block] = First.emplace_back(CloneBasicBlock(Block, Copies, "", Header->getParent()));
  remapInstructionsInBlocks(First, Copies);
  for (BasicBlock *Block : First) {
    Block->getTerminator()->replaceSuccessorWith(First.front(), Header);
    Block->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
    if (auto Mark = find_if(*Block, isLoopMark); Mark != Block->end())
      (isa<InvokeInst>(*Mark) ? changeToCall(cast<InvokeInst>(&*Mark)) : &*Mark)->eraseFromParent();
  }
  Before->getTerminator()->replaceSuccessorWith(Header, First.front());
}

bool hasLoop(const Function &F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  return !BackEdges.empty();
}

class Relaxer {
public:
  void relax(Function &F) {
    if (F.isDeclaration() || !hasLoop(F))
      return;
    DominatorTree Dominators(F);
    LoopInfo Loops(Dominators);
    // Nothing is edited until the analyses are done with.
    SmallVector<BasicBlock *> Unchecked;
    SmallVector<Instruction *> Marks;
    SmallVector<Loop *> ToPeel;
    SmallVector<BasicBlock *> Counters;
    for (Loop *L : Loops.getLoopsInPreorder()) {
      if (BasicBlock *Step = stepOfCounter(*L))
        Counters.push_back(Step);
      Traits Body;
      for (BasicBlock *Block : L->blocks())
        Body |= L->isInnermost() ? traitsOf(*Block) : Traits{.IsOpaque = true};
      if (Body.IsOpaque || (!Body.HasChecks && !Body.Exits) || isBrief(*L))
        continue;
      Round Once(*L, Loops, Dominators);
      // The optimiser looks an array's length up once for a loop, unless the array changes.
      for (BasicBlock *Block : L->blocks())
        for (Instruction &I : *Block)
          if (Value *Base = baseOfIndexMark(I); Base && Once.varies(Base))
            Marks.push_back(&I);
      if (!Once.hasRecurrence())
        append_range(Unchecked, L->blocks());
      if (Body.Exits > 1 && isUsers(F))
        ToPeel.push_back(L);
    }
    for (Instruction *Mark : Marks)
      Mark->eraseFromParent();
    for (BasicBlock *Step : Counters)
      checkEnding(*Step)->remove();
    uncheck(Unchecked);
    for (Loop *L : ToPeel)
      peel(*L);
  }

private:
  /// Of some code, with all that it calls.
  struct Traits {
    bool IsOpaque = false, HasChecks = false;
    /// How many checks of bounds it has.
    unsigned Exits = 0;

    void operator|=(Traits Other) {
      IsOpaque |= Other.IsOpaque, HasChecks |= Other.HasChecks, Exits += Other.Exits;
    }
  };

  Traits traitsOf(BasicBlock &Block) {
    Traits Found;
    // What follows a call that does not return is itself checked.
    std::optional<CheckSite> Site = checkEnding(Block);
    if (isa<UnreachableInst>(Block.getTerminator()) ||
        (Site && Site->Kind == CheckSite::Unreachable))
      return Found;
    Found.HasChecks = Site && Site->isOverflow();
    Found.Exits = Site && Site->Kind == CheckSite::Precondition;
    for (Instruction &I : Block) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (baseOfIndexMark(I))
        Found |= {.HasChecks = true, .Exits = 1};
      else if (Call && !isa<IntrinsicInst>(Call) && !isLoopMark(I) &&
               !Call->doesNotAccessMemory() && !Call->doesNotReturn())
        Found |= Call->getCalledFunction() ? traitsOf(*Call->getCalledFunction())
                                           : Traits{.IsOpaque = true};
    }
    return Found;
  }

  Traits traitsOf(Function &F) {
    // A function that calls itself finds that it is opaque.
    auto [Entry, IsNew] = Known.try_emplace(&F, Traits{.IsOpaque = true});
    if (!IsNew || F.isDeclaration() || F.isVarArg() || F.hasFnAttribute(Attribute::NoInline) ||
        hasLoop(F))
      return Entry->second;
    Traits Found;
    for (BasicBlock &Block : F)
      Found |= traitsOf(Block);
    return Known[&F] = Found;
  }

  void uncheck(ArrayRef<BasicBlock *> Blocks) {
    SmallVector<CheckSite> Sites;
    for (BasicBlock *Block : Blocks) {
      for (Instruction &I : *Block)
        if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
          if (Traits Its = Known.lookup(Call->getCalledFunction()); Its.HasChecks && !Its.IsOpaque)
            Call->setCalledOperand(&uncheckedCopy(*Call->getCalledFunction()));
      if (std::optional<CheckSite> Site = checkEnding(*Block); Site && Site->isOverflow())
        Sites.push_back(*Site);
    }
    for (const CheckSite &Site : Sites)
      Site.remove();
  }

  /// Other callers keep the checks.
  Function &uncheckedCopy(Function &F) {
    if (Function *Copy = Copies.lookup(&F))
      return *Copy;
    ValueToValueMapTy Map;
    Function *Copy = Copies[&F] = CloneFunction(&F, Map);
    Copy->setLinkage(GlobalValue::InternalLinkage);
    for (Instruction &I : make_early_inc_range(instructions(*Copy)))
      if (baseOfIndexMark(I))
        I.eraseFromParent();
    uncheck(SmallVector<BasicBlock *>(make_pointer_range(*Copy)));
    return *Copy;
  }

  DenseMap<const Function *, Traits> Known;
  DenseMap<const Function *, Function *> Copies;
};

} // namespace

void relaxTightLoops(Module &M) {
  Relaxer Loops;
  for (Function *F : SmallVector<Function *>(make_pointer_range(M)))
    Loops.relax(*F);
}

} // namespace livecxx
