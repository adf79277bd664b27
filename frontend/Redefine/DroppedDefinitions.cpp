#include "Redefine/DroppedDefinitions.h"

#include "Lex/HeaderTracker.h"
#include "Redefine/LaterOverloads.h"

using namespace clang;

namespace livecxx {

void DroppedDefinitions::noteItem(Item &I, unsigned Begin) {
  if (!C.Source.Id.empty() && Definitions.itemsOfOrigin().insert(&I))
    ++I.Origins;
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) { ByName[D->getDeclName()].push_back({D, Begin}); });
}

void DroppedDefinitions::find(const HeaderTracker &Headers) {
  if (Headers.hasReadAnyAgain())
    findInHeaders(Headers);
  if (!C.Source.Id.empty())
    findInOrigin();
  else if (!C.NeedsRetry && !S.getDiagnostics().hasErrorOccurred())
    findRivals();
}

void DroppedDefinitions::findInHeaders(const HeaderTracker &Headers) {
  for (const Item &I : Definitions.items()) {
    if (I.IsStatement || I.Superseded || I.LastSeen == Definitions.cell() ||
        !Headers.wasReadAgain(I.Range.getBegin()))
      continue;
    for (Decl *Written : I.Decls)
      forEachDeclared(Written, [&](NamedDecl *D) {
        if (Entity *E = Definitions.entityOf(D); E && E->Live && E->Decl == D)
          C.addFixup({Fixup::Withdraw, 0, D});
      });
  }
}

/// Whether the entity of `D` stands on `D` alone: that is its definition, or it has none and `D` is
/// its newest declaration.
bool DroppedDefinitions::isSoleSource(NamedDecl *D) const {
  const Entity *E = Definitions.entityOf(D);
  if (!E || !E->Live || isHidden(D) || isa<NamespaceDecl>(D))
    return false;
  auto Defines = [](const Decl *Other) { return !isHidden(Other) && isDefinition(Other); };
  return E->Decl == D
             ? isDefinition(D) || llvm::none_of(D->redecls(), Defines)
             : isDefinition(D) && !isa<TypedefNameDecl>(D) && E->Cell != Definitions.cell();
}

/// The token before which `D`, which this version lacks, must go; none if it stays.
std::optional<unsigned> DroppedDefinitions::whereToDrop(NamedDecl *D) const {
  if (C.Source.IsFile)
    return 0;
  if (D->isCXXClassMember() || !(D->getAsFunction() || isSpecialisation(D)))
    return {};
  for (const Declared &New : ByName.lookup(D->getDeclName()))
    if (inSameScope(New.Decl, D))
      return New.Begin;
  return {};
}

void DroppedDefinitions::findInOrigin() {
  llvm::SetVector<Item *> &Own = Definitions.itemsOfOrigin();
  llvm::SmallPtrSet<Item *, 8> Gone;
  for (Item *I : Own) {
    if (I->LastSeen == Definitions.cell() && !I->ReusesTypeOnly)
      continue;
    bool Stays = I->LastSeen == Definitions.cell();
    for (Decl *Written : ArrayRef(I->Decls).drop_front(Stays))
      forEachDeclared(Written, [&](NamedDecl *D) {
        if (I->Cell == Definitions.cell() || !isSoleSource(D))
          return;
        const std::optional<unsigned> At = whereToDrop(D);
        Stays |= !At;
        if (!At || I->Origins > 1)
          return;
        // Only a new class can lack the body of a member that the old one had.
        NamedDecl *Class = D->isCXXClassMember() ? outermostClassOf(D) : nullptr;
        if (!Class || Own.contains(Definitions.itemOf(Class)))
          C.addFixup({Fixup::Drop, *At, Class ? Class : D});
      });
    if (!Stays) {
      --I->Origins;
      Gone.insert(I);
    }
  }
  Own.remove_if([&](Item *I) { return Gone.contains(I); });
}

void DroppedDefinitions::findRivals() {
  for (auto &[Name, Overloads] : ByName)
    for (Entity *Old : Definitions.named(Name)) {
      const Item *I = Definitions.itemOf(Old->Decl);
      if (!I || I->LastSeen == Definitions.cell() || !isInCell(Old->Decl) ||
          Old->Decl->isCXXClassMember())
        continue;
      auto LosesTo = [&](const Declared &New) {
        return New.Decl->isFirstDecl() && !Definitions.isEarlier(New.Decl->getLocation()) &&
               inSameScope(New.Decl, Old->Decl) && competesWith(S, Old->Decl, New.Decl);
      };
      if (llvm::any_of(Overloads, LosesTo))
        C.Rivals.push_back(Old);
    }
}

} // namespace livecxx
