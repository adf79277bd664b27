#include "Names.h"

#include "Diagnostics.h"
#include "Frontend.h"
#include "Internals.h"
#include "Lambdas.h"
#include "Likeness.h"
#include "Redefinitions.h"
#include "Specialisations.h"
#include "Tokens.h"

#include "clang/AST/DeclContextInternals.h"
#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

bool isGlobal(const Decl *D) {
  return D->getDeclContext()->getRedeclContext()->isTranslationUnit();
}

bool isInUserCode(const StoredDiagnostic &D) {
  return D.getLocation().isValid() &&
         livecxx::isInUserCode(D.getLocation().getManager(), D.getLocation());
}

} // namespace

void forgetCDeclarations(ASTContext &Context, IdentifierInfo *Name) {
  DeclContext *CNames = Context.getExternCContextDecl();
  for (NamedDecl *D : llvm::to_vector(CNames->lookup(Name)))
    (*CNames->getLookupPtr())[Name].remove(D);
}

Names::FavouredScope::FavouredScope(Frontend &F)
    : Scope(&F.parser(), /*ScopeFlags=*/0, !F.names().Favoured.empty()) {
  auto IsDeclaredNearer = [&](IdentifierInfo *Name) {
    DeclContext *Namespace = F.sema().CurContext;
    while (!Namespace->isTranslationUnit() && Namespace->lookup(Name).empty())
      Namespace = Namespace->getParent();
    return !Namespace->isTranslationUnit();
  };
  for (IdentifierInfo *Name : F.names().Favoured)
    if (NamedDecl *D = F.names().favourite(Name); D && !IsDeclaredNearer(Name)) {
      F.parser().getCurScope()->AddDecl(D);
      F.sema().IdResolver.AddDecl(D);
    }
}

/// The user's global of that name, unless it is a function: those overload the library's.
NamedDecl *Names::favourite(IdentifierInfo *Name) const {
  for (Entity *E : F.catalog().named(Name)) {
    const DeclContext *Home = E->Decl->getDeclContext()->getRedeclContext();
    if (!E->Decl->getAsFunction() && !isRetired(E->Decl) && !isSpecialisation(E->Decl) &&
        !isa<BaseUsingDecl>(E->Decl) && Home->isFileContext() &&
        inSameScope(E->Decl, F.sema().getStdNamespace()))
      return E->Decl;
  }
  return nullptr;
}

void Names::suspect(Cell &C, const Tokens &T, unsigned Begin, unsigned End) {
  for (unsigned At = Begin; At < End; ++At) {
    IdentifierInfo *Name = T[At].is(tok::identifier) ? T[At].getIdentifierInfo() : nullptr;
    if (Name && favourite(Name) && !F.sema().getStdNamespace()->lookup(Name).empty())
      mendFavour(C, T, At);
  }
}

/// False if the name has been favoured already.
bool Names::mendFavour(Cell &C, const Tokens &T, unsigned At) {
  if (Favoured.contains(T[At].getIdentifierInfo()))
    return false;
  C.mend({Mend::Favour, 0, At});
  return true;
}

void Names::favour(bool User) {
  if (std::exchange(FavoursUser, User) == User)
    return;
  for (auto [D, Kinds] : std::exchange(Hidden, {}))
    internals::exchangeLookupKinds(D, Kinds);
  for (IdentifierInfo *Name : Contested)
    hideOtherSide(Name);
}

void Names::hideOtherSide(IdentifierInfo *Name) {
  ASTContext &Context = F.sema().Context;
  for (NamedDecl *Found : Context.getTranslationUnitDecl()->lookup(Name))
    if (isInUserCode(Found->getCanonicalDecl()) != FavoursUser)
      for (Decl *D : Found->redecls())
        if (!isRetired(D))
          Hidden.emplace_back(D, internals::exchangeLookupKinds(D, 0));
  forgetCDeclarations(Context, Name);
}

void Names::contest(Cell &C, IdentifierInfo *Name) {
  if (!Contested.insert(Name))
    return;
  // A global variable's symbol is its plain name, like that of the library's function.
  for (Entity *E : F.catalog().named(Name))
    if (auto *V = dyn_cast<VarDecl>(E->Decl); V && isGlobal(V))
      C.Successions.push_back({V, V});
  hideOtherSide(Name);
}

void Names::mend(Cell &C, const Tokens &T, unsigned Begin, const Report &R) {
  std::optional<unsigned> At = T.indexOf(R.Main.getLocation());
  if (!At || T[*At].isNot(tok::identifier))
    return;
  if (R.id() == diag::err_ambiguous_reference || R.id() == diag::err_ovl_ambiguous_call) {
    if (favourite(T[*At].getIdentifierInfo()) && mendFavour(C, T, *At))
      return;
    auto IsUsers = [](const StoredDiagnostic &Note) { return isInUserCode(Note); };
    if (isInUserCode(R.Main) && llvm::any_of(R.Notes, IsUsers) && !llvm::all_of(R.Notes, IsUsers) &&
        !T[*At - 1].is(tok::coloncolon) && !isCapture(T, *At))
      C.mend({Mend::Qualify, *At});
    return;
  }
  bool Clashes = llvm::any_of(R.Notes, [&](const StoredDiagnostic &Note) {
    bool Hides = Note.getID() == diag::note_decl_hiding_tag_type;
    return (Hides || pointsAtPrevious(R, Note)) && isInUserCode(Note) != isInUserCode(R.Main);
  });
  if (Clashes)
    C.mend({Mend::Contest, Begin, *At});
}

void Names::review(Cell &C, const Tokens &T, unsigned Begin, const NamedDecl *D) {
  IdentifierInfo *Name = D->getIdentifier();
  if (!Name || !isGlobal(D) || isContested(Name))
    return;
  // `int abs(int) {...}` would define the C library's function, calls of which Clang folds away.
  auto *Function = dyn_cast<FunctionDecl>(D);
  if (Function && Function->isThisDeclarationADefinition() && Function->isExternC() &&
      !Function->isInExternCContext() && !isInUserCode(Function->getFirstDecl()))
    if (std::optional<unsigned> At = T.indexOf(D->getLocation()))
      C.mend({Mend::Contest, Begin, *At});
  // `struct index` would be hidden by the function.
  if (isa<TagDecl>(D) &&
      llvm::any_of(D->getTranslationUnitDecl()->lookup(Name), [](NamedDecl *Other) {
        return !isInUserCode(Other) && isa<ValueDecl, UsingShadowDecl>(Other);
      }))
    contest(C, Name);
}

} // namespace livecxx
