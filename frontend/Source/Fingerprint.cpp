#include "Source/Fingerprint.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace livecxx {

void Fingerprint::add(StringRef Text) {
  add(Text.size());
  Hash.update(Text);
}

void Fingerprint::add(Type *T) {
  add(T->getTypeID());
  add(T->isArrayTy() ? T->getArrayNumElements() : T->getPrimitiveSizeInBits().getKnownMinValue());
  for (Type *Part : T->subtypes())
    add(Part);
}

bool Fingerprint::meet(Value *V) {
  auto [Entry, IsNew] = Numbers.try_emplace(V, Numbers.size());
  add(Entry->second);
  return IsNew;
}

void Fingerprint::add(Value *V) {
  if (!meet(V))
    return;
  add(V->getValueID());
  if (auto *G = dyn_cast<GlobalValue>(V)) {
    if (G->isDeclarationForLinker() || Lasting.contains(G)) {
      add(G->getName());
      Mentioned.insert(G);
    } else if (auto *F = dyn_cast<Function>(G)) {
      addBody(*F);
    } else {
      add(G->getOperand(0)); // Its initialiser, or what it is an alias of.
    }
    return;
  }
  add(V->getType());
  if (auto *Integer = dyn_cast<ConstantInt>(V))
    add(toString(Integer->getValue(), 16, false));
  else if (auto *Real = dyn_cast<ConstantFP>(V))
    add(toString(Real->getValue().bitcastToAPInt(), 16, false));
  else if (auto *Data = dyn_cast<ConstantDataSequential>(V))
    add(Data->getRawDataValues());
  else if (auto *Parameter = dyn_cast<Argument>(V))
    add(Parameter->getArgNo());
  if (auto *Offset = dyn_cast<GEPOperator>(V))
    add(Offset->getSourceElementType());
  if (auto *Whole = dyn_cast<Constant>(V))
    for (Value *Operand : Whole->operands())
      add(Operand);
}

void Fingerprint::add(Instruction &I) {
  add(&I);
  if (auto *Comparison = dyn_cast<CmpInst>(&I))
    add(Comparison->getPredicate());
  for (Value *Operand : I.operands())
    add(Operand);
  if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
    addBody(*Call->getCalledFunction());
}

void Fingerprint::addBody(Function &F) { Bodies.insert(&F); }

std::string Fingerprint::finish() {
  for (size_t Next = 0; Next < Bodies.size(); ++Next)
    for (Instruction &I : instructions(Bodies[Next]))
      add(I);
  return Hash.final().digest().str().str();
}

} // namespace livecxx
