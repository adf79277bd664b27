#include "Redefine/Reruns.h"

#include "Basic/Diagnostics.h"
#include "Lex/CellTokens.h"
#include "Redefine/LaterOverloads.h"
#include "Redefine/Redefinitions.h"

#include "clang/Basic/DiagnosticAST.h"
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
  auto Moves = [](const Entity *Used) {
    auto *Other = dyn_cast_or_null<VarDecl>(Used->Decl);
    return Other && Other->getType().isDestructedType();
  };
  return V && !V->getType()->isArithmeticType() && isConstant(V) && llvm::any_of(E.Uses, Moves);
}

/// `D`, if it is a friend function that a class template defines.
FunctionDecl *asFriendPattern(NamedDecl *D) {
  auto *Function = dyn_cast_or_null<FunctionDecl>(D);
  return Function && Function->getFriendObjectKind() &&
                 Function->getLexicalDeclContext()->isDependentContext()
             ? Function
             : nullptr;
}

/// Where the earlier declarations are that `Error` is a conflict with.
SmallVector<SourceLocation> conflictsOf(Catalog &Definitions, const LoggedDiagnostic &Error) {
  SmallVector<SourceLocation> Found;
  for (const StoredDiagnostic &Note : Error.Notes)
    if (Error.pointsAtPrevious(Note))
      Found.push_back(Note.getLocation());
  // C23 lets a tag be defined twice alike. If the two differ, the notes point only at members.
  if (Error.Subject && (Error.id() == diag::err_odr_tag_type_inconsistent ||
                        Error.id() == diag::warn_odr_tag_type_with_attributes))
    for (Entity *E : Definitions.named(Error.Subject->getIdentifier()))
      if (auto *Tag = dyn_cast<TagDecl>(E->Decl); Tag && Tag->getDefinition())
        Found.push_back(Tag->getDefinition()->getLocation());
  return Found;
}

} // namespace

Reruns::Reruns(Sema &S, Catalog &Definitions, Redefinitions &Replacer, Cell &C, const CellTokens &T,
               const void *FirstAllocation)
    : S(S), Definitions(Definitions), Replacer(Replacer), C(C), T(T),
      Watermark(S.Context.getAllocator().identifyKnownObject(FirstAllocation)) {}

unsigned Reruns::headEnd(unsigned Begin) const {
  unsigned End = T.find(Begin, {tok::l_brace, tok::semi, tok::equal});
  if (T[Begin].is(tok::kw_template) || T[End - 1].is(tok::kw_operator))
    return T.find(End, {tok::l_brace, tok::semi});
  return End;
}

size_t Reruns::head(unsigned Begin) const {
  unsigned End = headEnd(Begin);
  return llvm::hash_combine(S.CurContext->getRedeclContext()->getPrimaryContext(),
                            S.CurContext->isExternCContext(), T.hash(Begin, End), T[End].getKind());
}

size_t Reruns::fingerprint(unsigned Begin, unsigned End) const {
  return llvm::hash_combine(T.hash(Begin, End), S.AlignPackStack.CurrentValue.getPackNumber());
}

bool Reruns::isUnchanged(const Item &I, unsigned Begin) const {
  unsigned End = Begin + I.ReusableTokens;
  if (!I.ReusableTokens || End > T.size() || fingerprint(Begin, End) != I.ReusableHash)
    return false;
  bool Stands = C.IsEdit || !I.IsReusedOnlyByEdits;
  for (Decl *Written : ArrayRef(I.Decls).take_front(I.ReusesTypeOnly ? 1 : I.Decls.size()))
    forEachDeclared(Written, [&](NamedDecl *D) {
      forEachFunctionIn(D, [&](NamedDecl *Member) { Stands &= !Replacer.overriddenBody(Member); });
      Entity *E = Definitions.entityOf(D);
      Stands &= !Replacer.hasLostPart(D);
      Stands &= !isHidden(D) && E && E->Live && !usesMovable(*E) &&
                llvm::all_of(E->Uses, [](Entity *Used) { return Used->Live; });
    });
  return Stands && !meaningWouldChange(S, Definitions, I);
}

Item *Reruns::findUnchanged(unsigned Begin) {
  for (Item *I : llvm::reverse(Definitions.itemsHeaded(head(Begin)))) {
    if (I->LastSeen == Definitions.cell() || !isUnchanged(*I, Begin))
      continue;
    I->LastSeen = Definitions.cell();
    I->RepeatedAt = T[Begin].getLocation();
    I->Position = C.Events.size();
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

unsigned Reruns::whereInForce(const Item &I) const {
  unsigned Position = I.Position;
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) {
      bool ReplacesOwn = false, IsDeclaredElsewhere = false;
      for (Decl *Other : D->redecls()) {
        const bool InClass = Other->getLexicalDeclContext()->isRecord();
        Item *Home =
            Definitions.itemOf(InClass && D->isCXXClassMember() ? outermostClassOf(Other) : Other);
        if (!Home || Home == &I)
          continue;
        if (Home->LastSeen == Definitions.cell())
          Position = std::min(Position, Home->Position);
        const bool IsOwn = !C.Source.Id.empty() && Definitions.itemsOfOrigin().contains(Home);
        ReplacesOwn |= IsOwn;
        IsDeclaredElsewhere |= !IsOwn && !Home->Superseded;
      }
      // The edited program would have this body alone.
      if (ReplacesOwn && IsDeclaredElsewhere)
        Position = 0;
    });
  return Position;
}

void Reruns::withdraw(unsigned Begin, const Fixup &Given) {
  if (Given.What == Fixup::Drop)
    return Replacer.remove(C, *Definitions.entityOf(Given.declaration()));
  if (Given.What == Fixup::Redeclare)
    return Replacer.redeclareAfresh(C, Given.declaration());
  if (Given.What == Fixup::Override)
    return Replacer.suspendPattern(cast<FunctionDecl>(Given.declaration()));
  Replacer.withdraw(
      C, Given.declaration(),
      {.IsQualified = Given.What == Fixup::Undefine, .DefinesClass = definesClass(Begin)});
}

bool Reruns::definesClass(unsigned Begin) const {
  return T[Begin].isOneOf(tok::kw_class, tok::kw_struct);
}

void Reruns::fixSpecialisation(unsigned Begin, const LoggedDiagnostic &Error) {
  auto Forget = [&](Decl *Instance) {
    if (isInEveryFork(Instance))
      C.addFixup({Fixup::Respecialise, Begin, cast<NamedDecl>(Instance)});
    else if (Instance->isFromASTFile())
      C.addFixup({Fixup::Respecialise, Begin, Instance->getGlobalID()});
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

void Reruns::fixDeduction(unsigned Begin, const Item &I) {
  NamedDecl *First =
      I.Decls.empty() ? nullptr : dyn_cast<NamedDecl>(I.Decls.back()->getCanonicalDecl());
  if (First && First->getAsFunction() && isInEveryFork(First))
    C.addFixup({Fixup::Redeclare, Begin, First});
}

/// The item at `Begin` defines a function that an instance of a class template defines too, as a
/// friend that comes from `Pattern`.
void Reruns::fixFriend(unsigned Begin, const LoggedDiagnostic &Error, FunctionDecl *Pattern) {
  C.addFixup({Fixup::Override, Begin, Pattern});
  for (Decl *Instance : Error.Subject->redecls())
    if (Instance->getAsFunction()->doesThisDeclarationHaveABody() && isInEveryFork(Instance))
      C.addFixup({Fixup::Undefine, Begin, cast<NamedDecl>(Instance)});
}

bool Reruns::isInEveryFork(const Decl *D) const {
  return S.Context.getAllocator().identifyKnownObject(D) < Watermark;
}

void Reruns::fixConflict(unsigned Begin, const Item *Parsed, const LoggedDiagnostic &Error) {
  if (Parsed && Error.id() == diag::err_auto_fn_different_deductions)
    return fixDeduction(Begin, *Parsed);
  if (Error.id() == diag::err_specialization_after_instantiation)
    return fixSpecialisation(Begin, Error);
  if (!isInUserCode(S.getSourceManager(), Error.Main.getLocation()))
    return;
  // The class was instantiated for the item's own parameters, after its function was declared.
  if (FunctionDecl *Pattern = asFriendPattern(Definitions.declarationAt(Error.Main.getLocation()));
      Pattern && Error.id() == diag::err_redefinition && isInEveryFork(Pattern))
    return C.addFixup({Fixup::Override, Begin, Pattern});
  std::optional<unsigned> At = T.indexOf(Error.Main.getLocation());
  bool IsQualified = At && T[*At - 1].is(tok::coloncolon);
  for (SourceLocation Previous : conflictsOf(Definitions, Error)) {
    NamedDecl *D = Definitions.declarationAt(Previous);
    if (!D)
      continue;
    if (FunctionDecl *Pattern = asFriendPattern(D)) {
      if (isa_and_nonnull<FunctionDecl>(Error.Subject) && isInEveryFork(Pattern) &&
          !Error.Subject->isTemplated())
        fixFriend(Begin, Error, Pattern);
      continue;
    }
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
    Item *I = Definitions.itemOf(Definitions.declarationAt(Previous));
    bool Twice = I && I->LastSeen == Definitions.cell() &&
                 !(I->ReusesTypeOnly && isa<VarDecl>(D) && I->Cell != Definitions.cell());
    if (!Twice)
      C.addFixup({IsQualified ? Fixup::Undefine : Fixup::Withdraw, whereToWithdraw(D, Begin), D});
  }
}

Item &Reruns::record(Item I, unsigned Begin, unsigned End) {
  for (unsigned At = Begin; At + 1 < End; ++At)
    if (T[At].isOneOf(tok::kw_struct, tok::kw_class, tok::kw_union) &&
        T[At + 1].is(tok::identifier))
      FirstDeclared.try_emplace(T[At + 1].getIdentifierInfo(), Begin);
  noteDeclared(I, Begin);
  I.Position = C.Events.size();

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
  } else if (!T.isInCell(Begin) && !I.Decls.empty()) {
    I.ReusableTokens = End - Begin;
    I.IsReusedOnlyByEdits = true;
  }
  I.ReusableHash = fingerprint(Begin, std::min(Begin + I.ReusableTokens, End));
  return Definitions.addItem(std::move(I), head(Begin));
}

} // namespace livecxx
