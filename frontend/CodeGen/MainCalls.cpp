#include "CodeGen/MainCalls.h"

using namespace llvm;

namespace livecxx {

constexpr StringLiteral MainRunner = "__livecxx_run_main";

bool isCalledByRunner(const CallBase &Call, const Use &Operand) {
  return Operand.getOperandNo() == 0 && Call.getCalledOperand()->getName() == MainRunner;
}

void routeCallsOfMain(Function &Main) {
  for (User *U : to_vector(Main.users())) {
    auto *Call = dyn_cast<CallBase>(U);
    if (!Call || Call->getCalledOperand() != &Main || Call->getFunction() == &Main)
      continue;
    IRBuilder<> B(Call);
    // C lets `main` return nothing, or anything.
    const bool HasStatus = Call->getType() == B.getInt32Ty();
    if (!HasStatus && !Call->use_empty())
      continue;
    Constant *Null = Constant::getNullValue(B.getPtrTy());
    Value *Arguments[] = {&Main, B.getInt32(HasStatus), B.getInt32(0), Null, Null};
    for (auto [Given, Passed] : zip(Call->args(), drop_begin(Arguments, 2)))
      if (Given->getType() == Passed->getType())
        Passed = Given;
    FunctionCallee Runner = Main.getParent()->getOrInsertFunction(
        MainRunner, B.getInt32Ty(), B.getPtrTy(), B.getInt32Ty(), B.getInt32Ty(), B.getPtrTy(),
        B.getPtrTy());
    Value *Routed;
    if (auto *Invoke = dyn_cast<InvokeInst>(Call))
      Routed = B.CreateInvoke(Runner, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments);
    else
      Routed = B.CreateCall(Runner, Arguments);
    if (HasStatus)
      Call->replaceAllUsesWith(Routed);
    Call->eraseFromParent();
  }
}

} // namespace livecxx
