#include "CodeGen/ObjectTable.h"

#include "CodeGen/Lowering.h"

using namespace clang;

namespace livecxx {
namespace {

/// The variables behind the bindings of a tuple point into that tuple alone, and go with it.
bool mayHold(const Object &O) { return !O.IsReleased && !O.Variable->isImplicit(); }

} // namespace

Object &ObjectTable::enter(const VarDecl *V, Symbol &Storage) {
  Object *&O = ByStorage[&Storage];
  if (!O) {
    O = &Objects.emplace_back(Object{V, &Storage});
    // They are numbered as substitutions are: the first has no number, and the second has 0.
    const std::string Start = specialName("GR", Storage.Name);
    for (std::string Number; Symbol *Temporary = Code.find(Start + Number + "_");
         Number = std::to_string(O->Temporaries.size() - 1))
      O->Temporaries.push_back(Temporary);
  }
  O->Variable = V;
  return *(ByVariable[V] = O);
}

Object *ObjectTable::find(const VarDecl *V) const { return ByVariable.lookup(V); }

const PointerLayout &ObjectTable::borrowing(const VarDecl *V) {
  auto [Known, IsNew] = Borrowing.try_emplace(V->getType().getCanonicalType());
  if (IsNew)
    Known->second = borrowingPointers(V->getASTContext(), V->getType());
  return Known->second;
}

LinkedObject ObjectTable::describe(const Object &O) {
  LinkedObject Described{O.Variable,
                         {{O.Storage->LinkName, O.Storage->size(), borrowing(O.Variable)}}};
  for (const Symbol *Temporary : O.Temporaries)
    if (Temporary->Linked != Symbol::Tier::None)
      Described.Regions.push_back({Temporary->LinkName, Temporary->size(),
                                   unknownPointers(Temporary->size()),
                                   unknownPointers(Temporary->size())});
  return Described;
}

std::vector<LinkedObject> ObjectTable::holders() {
  std::vector<LinkedObject> Holders;
  for (const Object &O : Objects)
    if (mayHold(O) && O.isLinked() && mayBorrow(O))
      Holders.push_back(describe(O));
  return Holders;
}

SmallVector<const VarDecl *> ObjectTable::unlinkedHoldersOf(const Object &O) const {
  auto PointsAtIt = [&](const Object &Holder) {
    llvm::SmallSetVector<Symbol *, 8> Parts;
    Parts.insert(Holder.Storage);
    for (size_t I = 0; I < Parts.size(); ++I)
      for (const Summary::Reference &Use : Code.summary(*Parts[I]).References) {
        Symbol *Target = &Use.Target->resolved();
        if (Target == O.Storage || llvm::is_contained(O.Temporaries, Target))
          return true;
        if (!Target->isExternal() && !Target->isFunction() && !ByStorage.contains(Target))
          Parts.insert(Target);
      }
    return false;
  };
  SmallVector<const VarDecl *> Holders;
  for (const Object &Holder : Objects)
    if (mayHold(Holder) && !Holder.Storage->isExternal() && !Holder.isLinked() &&
        PointsAtIt(Holder))
      Holders.push_back(Holder.Variable);
  return Holders;
}

} // namespace livecxx
