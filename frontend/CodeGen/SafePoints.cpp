#include "CodeGen/SafePoints.h"

#include "Basic/DeclTraits.h"
#include "CodeGen/Checks.h"
#include "CodeGen/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace livecxx {
namespace {

/// The optimiser may unroll this many rounds, and then vectorise the loop around them.
constexpr uint64_t Unrolled = 256;
/// So many rounds of a tight loop take milliseconds.
constexpr uint64_t Brief = 1'000'000, StripLength = 1 << 18;

/// LLVM knows these as functions that never throw, but the runtime's versions do.
constexpr StringLiteral Readers[] = {"scanf",   "fscanf", "vscanf", "vfscanf", "__isoc99_scanf",
                                     "getchar", "getc",   "fgetc",  "fgets",   "fread"};

/// What one pass through some code does, with all that it calls.
struct Work {
  /// Whether it may take any time at all.
  bool IsOpen = false;
  /// Whether it calls a quick function of C's, such as `sqrt`.
  bool Calls = false;
  /// Whether it indexes an array, or steps a pointer.
  bool Sweeps = false;
  /// The rounds of its longest nest of loops.
  uint64_t Rounds = 1;

  void operator|=(const Work &Other) {
    IsOpen |= Other.IsOpen, Calls |= Other.Calls, Sweeps |= Other.Sweeps;
    Rounds = std::max(Rounds, Other.Rounds);
  }
};

/// Ends `Block`, which has no terminator yet, with a poll that takes the place of `Mark`.
void emitPoll(BasicBlock *Block, CallBase &Mark, BasicBlock *Next) {
  Module &M = *Block->getModule();
  LLVMContext &Context = M.getContext();
  IRBuilder<> B(Block);
  B.SetCurrentDebugLocation(Mark.getDebugLoc());
  auto NewBlock = [&] { return BasicBlock::Create(Context, "", Block->getParent()); };
  BasicBlock *Ask = NewBlock(), *Throw = NewBlock();
  Value *Flag = M.getOrInsertGlobal("__livecxx_stop_requested", B.getInt8Ty());
  B.CreateCondBr(B.CreateIsNotNull(B.CreateLoad(B.getInt8Ty(), Flag, /*isVolatile=*/true)), Ask,
                 Next, MDBuilder(Context).createUnlikelyBranchWeights());

  // A call that came back to the loop with registers clobbered would make LLVM keep the loop's
  // variables in memory. So the first call preserves them, and the second, which throws, never
  // returns. The first is an invoke too, since the runtime judges the stack by its landing pad.
  auto Call = [&](StringRef Name, Type *Result, CallingConv::ID Convention) -> CallBase * {
    auto *Callee = cast<Function>(M.getOrInsertFunction(Name, Result).getCallee());
    Callee->setCallingConv(Convention);
    Callee->setOnlyAccessesInaccessibleMemory();
    Callee->addFnAttr(Attribute::Cold);
    Callee->addFnAttr(Attribute::NoMerge);
    CallBase *Made;
    if (auto *Invoke = dyn_cast<InvokeInst>(&Mark)) {
      Made = B.CreateInvoke(Callee, NewBlock(), Invoke->getUnwindDest());
      B.SetInsertPoint(cast<InvokeInst>(Made)->getNormalDest());
    } else {
      Made = B.CreateCall(Callee);
    }
    Made->setCallingConv(Convention);
    return Made;
  };
  B.SetInsertPoint(Ask);
  Value *MayStop = Call("__livecxx_may_stop", B.getInt1Ty(), CallingConv::PreserveAll);
  B.CreateCondBr(MayStop, Throw, Next);
  B.SetInsertPoint(Throw);
  Call("__livecxx_stop", B.getVoidTy(), CallingConv::C)->setDoesNotReturn();
  B.CreateUnreachable();
}

void erase(CallBase &Mark) {
  auto *Invoke = dyn_cast<InvokeInst>(&Mark);
  if (!Invoke)
    return void(Mark.eraseFromParent());
  BasicBlock *Next = Invoke->getNormalDest();
  changeToCall(Invoke)->eraseFromParent();
  MergeBlockIntoPredecessor(Next);
}

void poll(CallBase &Mark) {
  BasicBlock *Block = Mark.getParent(), *Rest = Block->splitBasicBlock(&Mark);
  Block->getTerminator()->eraseFromParent();
  emitPoll(Block, Mark, Rest);
}

/// A loop that is to be strip-mined.
struct Strip {
  CallBase *Mark;
  BranchInst *Entry, *Test;
  uint64_t Length;

  /// The count joins the loop's own test. With a second exit the loop would not be rotated, and
  /// nothing could be hoisted out of it. The price is that a strip's last test is made again.
  void mine() const {
    Function &F = *Mark->getFunction();
    auto NewBlock = [&] { return BasicBlock::Create(F.getContext(), "", &F); };
    BasicBlock *Start = NewBlock(), *Leave = NewBlock(), *Pause = NewBlock();
    IRBuilder<> B(&F.getEntryBlock().front());
    Value *Count = B.CreateAlloca(B.getInt64Ty());

    B.SetInsertPoint(Start);
    B.SetCurrentDebugLocation(Mark->getDebugLoc());
    B.CreateStore(B.getInt64(0), Count);
    B.CreateBr(Entry->getSuccessor(0));
    Entry->setSuccessor(0, Start);

    B.SetInsertPoint(Test);
    Value *Done = B.CreateLoad(B.getInt64Ty(), Count);
    B.CreateStore(B.CreateAdd(Done, B.getInt64(1), "", /*HasNUW=*/true, /*HasNSW=*/true), Count);
    Test->setCondition(B.CreateAnd(Test->getCondition(), B.CreateICmpNE(Done, B.getInt64(Length))));

    B.SetInsertPoint(Leave);
    B.CreateCondBr(B.CreateICmpEQ(Done, B.getInt64(Length)), Pause, Test->getSuccessor(1));
    Test->getSuccessor(1)->replacePhiUsesWith(Test->getParent(), Leave);
    Test->setSuccessor(1, Leave);
    emitPoll(Pause, *Mark, Start);
  }
};

/// The branch on the condition of `L`, which CodeGen puts before any other way out but a trap.
BranchInst *testOf(const Loop &L) {
  for (BasicBlock &Block :
       make_range(L.getHeader()->getIterator(), L.getHeader()->getParent()->end()))
    if (auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
        Branch && Branch->isConditional() && L.contains(&Block) &&
        !L.contains(Branch->getSuccessor(1)) &&
        !isa<UnreachableInst>(Branch->getSuccessor(1)->getTerminator()))
      return Branch;
  return nullptr;
}

class Placer {
public:
  explicit Placer(Function &Mark) : Mark(Mark) {}

  /// Decides on every mark, and only then changes the code that the decisions rest on.
  void place() {
    SmallVector<CallBase *> Marks;
    SetVector<Function *> Marked;
    for (User *U : Mark.users())
      Marks.push_back(cast<CallBase>(U)), Marked.insert(Marks.back()->getFunction());
    for (Function *F : Marked)
      workOf(*F);
    for (const Strip &Each : Strips)
      Each.mine();
    for (CallBase *Each : Polls)
      poll(*Each);
    for (CallBase *Each : Marks)
      erase(*Each);
    for (Function *F : Marked)
      EliminateUnreachableBlocks(*F);
    Mark.eraseFromParent();
  }

private:
  Work workOf(Function &F) {
    // A function that calls itself finds that it is open.
    if (auto [Entry, IsNew] = Known.try_emplace(&F, Work{.IsOpen = true}); !IsNew)
      return Entry->second;
    DominatorTree Dominators(F);
    LoopInfo Loops(Dominators);
    Work Whole;
    for (BasicBlock &Block : F)
      if (!Loops.getLoopFor(&Block))
        Whole |= workOf(Block);
    for (Loop *L : Loops)
      Whole |= decide(*L, Loops);
    return Known[&F] = Whole;
  }

  Work workOf(BasicBlock &Block) {
    Work Found;
    if (isa<UnreachableInst>(Block.getTerminator()))
      return Found;
    for (Instruction &I : Block) {
      if (auto *Element = dyn_cast<GetElementPtrInst>(&I))
        Found.Sweeps |= Element->getNumIndices() == 1 || !Element->hasAllConstantIndices();
      else if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledOperand() != &Mark)
        Found |= workOf(*Call);
    }
    return Found;
  }

  Work workOf(CallBase &Call) {
    Function *Callee = Call.getCalledFunction();
    if (Callee && !Callee->isDeclaration())
      return workOf(*Callee);
    if (auto *Copy = dyn_cast<MemIntrinsic>(&Call))
      return {.IsOpen = !isa<ConstantInt>(Copy->getLength())};
    if (Call.doesNotAccessMemory() || Call.doesNotReturn() || Call.isInlineAsm() ||
        isPartOfCheck(Call) || isa<IntrinsicInst>(Call))
      return {};
    bool IsQuick = Callee && Call.doesNotThrow() && !Callee->getName().starts_with("_Z") &&
                   none_of(Call.args(), [](Value *V) { return V->getType()->isPointerTy(); });
    return {.IsOpen = !IsQuick, .Calls = true};
  }

  /// Chooses the safe points of `L` and of the loops in it.
  Work decide(Loop &L, LoopInfo &Loops) {
    Work Round;
    CallBase *Own = nullptr;
    for (BasicBlock *Block : L.blocks()) {
      if (Loops.getLoopFor(Block) != &L)
        continue;
      Round |= workOf(*Block);
      for (Instruction &I : *Block)
        if (auto *Call = dyn_cast<CallBase>(&I); !Own && Call && Call->getCalledOperand() == &Mark)
          Own = Call;
    }
    for (Loop *Inner : L)
      Round |= decide(*Inner, Loops);
    if (!Own)
      return {.IsOpen = true};

    auto Argument = [&](int N) { return cast<ConstantInt>(Own->getArgOperand(N))->getZExtValue(); };
    Work Whole = Round;
    Whole.Rounds = SaturatingMultiply(Argument(1), Round.Rounds);
    bool IsBrief = !Round.IsOpen && Whole.Rounds && Whole.Rounds <= Brief;
    if (!IsBrief && !Own->getFunction()->doesNotThrow())
      choose(L, *Own, LoopShape(Argument(0)), Round);
    return IsBrief && Whole.Rounds <= Unrolled ? Whole : Work{.IsOpen = true};
  }

  void choose(Loop &L, CallBase &Own, LoopShape Shape, const Work &Round) {
    if (Round.IsOpen || Round.Calls || Shape == LoopShape::Endless)
      return Polls.push_back(&Own);
    StringRef Name = Own.getFunction()->getName();
    bool RunsOnce = L.isOutermost() && (Name == "main" || Name.starts_with(StatementPrefix));
    bool EndsSoon = Shape == LoopShape::Counted  ? !L.isOutermost() || (Round.Sweeps && !RunsOnce)
                    : Shape == LoopShape::Tested ? !L.isOutermost() && Round.Sweeps
                                                 : Round.Sweeps;
    if (EndsSoon)
      return;
    BasicBlock *Before = L.getLoopPreheader();
    auto *Entry = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
    BranchInst *Test = testOf(L);
    if (Shape != LoopShape::Stepping && Entry && Test && Own.getParent() == L.getHeader())
      Strips.push_back({&Own, Entry, Test, StripLength / Round.Rounds});
    else
      Polls.push_back(&Own);
  }

  Function &Mark;
  DenseMap<Function *, Work> Known;
  std::vector<CallBase *> Polls;
  std::vector<Strip> Strips;
};

/// In the tables for unwinding, `noexcept` looks like `catch (...)`. So its landing pads also get a
/// clause that matches nothing, by which the runtime sees that a throw would end the process.
void markNoexcept(Module &M) {
  Function *Terminate = M.getFunction("__clang_call_terminate");
  if (!Terminate)
    return;
  SetVector<Function *> Barriers;
  for (User *U : Terminate->users())
    if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getFunction()->doesNotThrow())
      Barriers.insert(Call->getFunction());
  for (Function *F : Barriers)
    for (BasicBlock &Block : *F)
      if (LandingPadInst *Old = Block.getLandingPadInst()) {
        auto *New = LandingPadInst::Create(Old->getType(), Old->getNumClauses() + 1);
        New->addClause(M.getOrInsertGlobal("__livecxx_noexcept", Type::getInt8Ty(M.getContext())));
        for (unsigned I = 0; I < Old->getNumClauses(); ++I)
          New->addClause(Old->getClause(I));
        New->setCleanup(Old->isCleanup());
        ReplaceInstWithInst(Old, New);
      }
}

} // namespace

void placeSafePoints(Module &M) {
  if (Function *Mark = M.getFunction(LoopMark))
    Placer(*Mark).place();
  markNoexcept(M);
  for (StringRef Name : Readers)
    if (Function *F = M.getFunction(Name))
      F->addFnAttr(Attribute::NoBuiltin);
}

} // namespace livecxx
