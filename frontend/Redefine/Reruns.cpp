#include "Redefine/Reruns.h"

#include "Basic/Diagnostics.h"
#include "Lex/CellTokens.h"
#include "Lex/HeaderTracker.h"
#include "Redefine/Borrowing.h"
#include "Redefine/LaterOverloads.h"
#include "Redefine/Redefinitions.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

/// Whether running the declaration `D` again could do nothing that its first run has not done.
bool isInert(const NamedDecl *D) {
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return !Function->isThisDeclarationADefinition() || !isFollowable(D);
  auto *V = dyn_cast<VarDecl>(D);
  if (!V || V->isTemplated() || !V->isThisDeclarationADefinition())
    return !isa<NamespaceDecl>(D);
  const CXXRecordDecl *Class = V->getType()->getAsCXXRecordDecl();
  if (Class && Class->isLambda())
    return Class->isEmpty() && isa<LambdaExpr>(V->getInit()->IgnoreImplicit());
  return isConstant(V) && V->hasConstantInitialization() && !isa<DecompositionDecl>(V);
}

/// A constant that holds the address of a variable is out of date once that variable has moved.
bool usesMovable(const Entity &E) {
  auto *V = dyn_cast<VarDecl>(E.Decl);
  return V && isBorrower(V->getType()) && llvm::any_of(E.Uses, [](Entity *Used) {
           auto *Other = dyn_cast_or_null<VarDecl>(Used->Decl);
           return Other && Other->getType().isDestructedType();
         });
}

} // namespace

Reruns::Reruns(Sema &S, Catalog &Definitions, Redefinitions &Replacer, Cell &C, const CellTokens &T)
    : S(S), Definitions(Definitions), Replacer(Replacer), C(C), T(T) {
  ASTContext &Context = S.Context;
  Watermark = Context.getAllocator().identifyKnownObject(Context.Allocate(1));
}

unsigned Reruns::headEnd(unsigned Begin) const {
  unsigned End = T.find(Begin, {tok::l_brace, tok::semi, tok::equal});
  if (T[Begin].is(tok::kw_template) || T[End - 1].is(tok::kw_operator))
    return T.find(End, {tok::l_brace, tok::semi});
  return End;
}

size_t Reruns::head(unsigned Begin) const {
  unsigned End = headEnd(Begin);
  return llvm::hash_combine(S.CurContext->getPrimaryContext(), T.hash(Begin, End),
                            T[End].getKind());
}

size_t Reruns::fingerprint(unsigned Begin, unsigned End) const {
  return llvm::hash_combine(T.hash(Begin, End), S.AlignPackStack.CurrentValue.getPackNumber());
}

bool Reruns::isUnchanged(const Item &I, unsigned Begin) const {
  unsigned End = Begin + I.ReusableTokens;
  if (!I.ReusableTokens || End > T.size() || fingerprint(Begin, End) != I.ReusableHash)
    return false;
  bool Stands = true;
  for (Decl *Written : ArrayRef(I.Decls).take_front(I.ReusesTypeOnly ? 1 : I.Decls.size()))
    forEachDeclared(Written, [&](NamedDecl *D) {
      forEachFunctionIn(D, [&](NamedDecl *Member) { Stands &= !Replacer.overriddenBody(Member); });
      Entity *E = Definitions.entityOf(D);
      Stands &= !isHidden(D) && E && E->Live && !usesMovable(*E) &&
                llvm::all_of(E->Uses, [](Entity *Used) { return Used->Live; });
    });
  return Stands && !callsWouldChange(S, Definitions, I);
}

const Item *Reruns::findUnchanged(unsigned Begin) {
  for (Item *I : llvm::reverse(Definitions.itemsHeaded(head(Begin)))) {
    if (I->LastSeen == Definitions.cell() || !isUnchanged(*I, Begin))
      continue;
    I->LastSeen = Definitions.cell();
    noteDeclared(*I, Begin);
    return I;
  }
  return nullptr;
}

void Reruns::noteDeclared(const Item &I, unsigned Begin) {
  for (Decl *Written : I.Decls)
    forEachDeclared(Written,
                    [&](NamedDecl *D) { FirstDeclared.try_emplace(D->getDeclName(), Begin); });
}

/// What a cell declares ahead of its definition, as in `struct Node;`, must be the new thing too.
unsigned Reruns::whereToWithdraw(const NamedDecl *D, unsigned Begin) const {
  if ((isa<VarDecl>(D) && D->isFirstDecl()) || isFollowable(D) || isSpecialisation(D) ||
      D->isCXXClassMember())
    return Begin;
  return FirstDeclared.lookup_or(D->getDeclName(), Begin);
}

void Reruns::withdrawPredicted(unsigned Begin) {
  for (Item *I : llvm::to_vector(Definitions.itemsHeaded(head(Begin)))) {
    if (!I->Headed || (isa<TagDecl>(I->Headed) && I->Headed->isCXXClassMember()) ||
        I->LastSeen == Definitions.cell())
      continue;
    if (unsigned At = whereToWithdraw(I->Headed, Begin); At != Begin)
      C.addFixup({Fixup::Withdraw, At, I->Headed});
    Replacer.withdraw(C, I->Headed, {.DefinesClass = definesClass(Begin)});
  }
}

void Reruns::withdraw(unsigned Begin, const Fixup &Given) {
  Replacer.withdraw(
      C, Given.declaration(),
      {.IsQualified = Given.What == Fixup::Undefine, .DefinesClass = definesClass(Begin)});
}

bool Reruns::definesClass(unsigned Begin) const {
  return T[Begin].isOneOf(tok::kw_class, tok::kw_struct);
}

void Reruns::fixSpecialisation(unsigned Begin, const LoggedDiagnostic &Error) {
  auto Forget = [&](Decl *Instance) {
    if (S.Context.getAllocator().identifyKnownObject(Instance) < Watermark)
      C.addFixup({Fixup::Respecialise, Begin, cast<NamedDecl>(Instance)});
  };
  if (Error.Subject)
    return Forget(Error.Subject->getCanonicalDecl());
  // Of a variable template, the error names no instance. Constants can all be made again.
  std::optional<unsigned> At = T.indexOf(Error.Main.getLocation());
  for (Entity *E : Definitions.named(At ? T[*At].getIdentifierInfo() : nullptr))
    if (auto *Template = dyn_cast<VarTemplateDecl>(E->Decl))
      for (VarTemplateSpecializationDecl *Instance : Template->specializations())
        if (Instance->isConstexpr() && !Instance->isExplicitSpecialization())
          Forget(Instance);
}

void Reruns::fixConflict(unsigned Begin, const LoggedDiagnostic &Error) {
  if (Error.id() == diag::err_specialization_after_instantiation)
    return fixSpecialisation(Begin, Error);
  if (!isInUserCode(S.getSourceManager(), Error.Main.getLocation()))
    return;
  std::optional<unsigned> At = T.indexOf(Error.Main.getLocation());
  bool IsQualified = At && T[*At - 1].is(tok::coloncolon);
  for (const StoredDiagnostic &Note : Error.Notes) {
    NamedDecl *D =
        Error.pointsAtPrevious(Note) ? Definitions.declarationAt(Note.getLocation()) : nullptr;
    if (!D)
      continue;
    // If taking the definition away was not enough, the first declaration must go too.
    if (!Definitions.isEarlier(D->getLocation()) || Replacer.isUndefined(D))
      D = cast<NamedDecl>(D->getCanonicalDecl());
    if (!Definitions.isEarlier(D->getLocation()) || !isInUserCode(D))
      continue;
    // A member class is part of its class, which must change with it if this cell repeats that.
    if (auto *Member = dyn_cast<TagDecl>(D); Member && Member->isCXXClassMember()) {
      NamedDecl *Outer = outermostClassOf(Member);
      const Item *Whole = Definitions.itemOf(Outer);
      if (Whole && Whole->Cell != Definitions.cell() && Whole->LastSeen == Definitions.cell())
        D = Outer;
    }
    // Two definitions in one cell are an error, also if the first was one that needed no parse.
    Item *I = Definitions.itemOf(Definitions.declarationAt(Note.getLocation()));
    bool Twice = I && I->LastSeen == Definitions.cell() &&
                 !(I->ReusesTypeOnly && isa<VarDecl>(D) && I->Cell != Definitions.cell());
    if (!Twice)
      C.addFixup({IsQualified ? Fixup::Undefine : Fixup::Withdraw, whereToWithdraw(D, Begin), D});
  }
}

void Reruns::withdrawDropped(const HeaderTracker &Headers) {
  if (!Headers.hasReadAnyAgain())
    return;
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

Item &Reruns::record(Item I, unsigned Begin, unsigned End) {
  for (unsigned At = Begin; At + 1 < End; ++At)
    if (T[At].isOneOf(tok::kw_struct, tok::kw_class, tok::kw_union) &&
        T[At + 1].is(tok::identifier))
      FirstDeclared.try_emplace(T[At + 1].getIdentifierInfo(), Begin);
  noteDeclared(I, Begin);

  bool Inert = !I.Decls.empty();
  unsigned HeadEnd = headEnd(Begin);
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) {
      Inert &= !D->isInvalidDecl() && isInert(D);
      auto NamesIt = [&](unsigned At) { return T[At].getLocation() == D->getLocation(); };
      if (isDefinition(D) && D->getDeclName() && !isa<NamespaceDecl>(D) &&
          llvm::any_of(llvm::seq(Begin, HeadEnd), NamesIt))
        I.Headed = D;
    });
  auto *Tag = I.Decls.empty() ? nullptr : dyn_cast<TagDecl>(I.Decls.front());
  if (Inert) {
    I.ReusableTokens = End - Begin;
  } else if (Tag && Tag->getBeginLoc() == T[Begin].getLocation() && T[HeadEnd].is(tok::l_brace)) {
    I.ReusableTokens = T.find(HeadEnd + 1, tok::r_brace) + 1 - Begin;
    I.ReusesTypeOnly = true;
  }
  I.ReusableHash = fingerprint(Begin, std::min(Begin + I.ReusableTokens, End));
  return Definitions.addItem(std::move(I), head(Begin));
}

} // namespace livecxx
