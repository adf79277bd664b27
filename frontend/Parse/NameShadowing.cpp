#include "Parse/NameShadowing.h"

#include "Basic/Diagnostics.h"
#include "Basic/Internals.h"
#include "Lex/CellTokens.h"
#include "Parse/LambdaCaptures.h"
#include "Redefine/Redefinitions.h"

#include "clang/Basic/DiagnosticSema.h"

#include <dlfcn.h>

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

/// This process has the same C library as the executor, and no other shared one.
bool isInCLibrary(const FunctionDecl &F) {
  return F.getBuiltinID() || dlsym(RTLD_DEFAULT, F.getNameAsString().c_str());
}

} // namespace

NameShadowing::FavouredScope::FavouredScope(Parser &P, const NameShadowing &Names)
    : Scope(&P, /*ScopeFlags=*/0, !Names.Favoured.empty()) {
  auto IsDeclaredNearer = [&](IdentifierInfo *Name) {
    DeclContext *Namespace = Names.S.CurContext;
    while (!Namespace->isTranslationUnit() && Namespace->lookup(Name).empty())
      Namespace = Namespace->getParent();
    return !Namespace->isTranslationUnit();
  };
  for (IdentifierInfo *Name : Names.Favoured)
    if (NamedDecl *D = Names.favourite(Name); D && !IsDeclaredNearer(Name)) {
      P.getCurScope()->AddDecl(D);
      Names.S.IdResolver.AddDecl(D);
    }
}

/// The user's global of that name, unless it is a function: those overload the library's.
NamedDecl *NameShadowing::favourite(IdentifierInfo *Name) const {
  if (!S.getStdNamespace())
    return nullptr;
  for (Entity *E : Definitions.named(Name)) {
    const DeclContext *Home = E->Decl->getDeclContext()->getRedeclContext();
    if (!E->Decl->getAsFunction() && !isHidden(E->Decl) && !isSpecialisation(E->Decl) &&
        !isa<BaseUsingDecl>(E->Decl) && Home->isFileContext() &&
        inSameScope(E->Decl, S.getStdNamespace()))
      return E->Decl;
  }
  return nullptr;
}

void NameShadowing::fixSuspects(Cell &C, const CellTokens &T, unsigned Begin, unsigned End) {
  for (unsigned At = Begin; At < End; ++At) {
    IdentifierInfo *Name = T[At].is(tok::identifier) ? T[At].getIdentifierInfo() : nullptr;
    if (Name && favourite(Name) && !S.getStdNamespace()->lookup(Name).empty())
      addFavourFixup(C, T, At);
  }
}

/// False if the name has been favoured already.
bool NameShadowing::addFavourFixup(Cell &C, const CellTokens &T, unsigned At) {
  if (Favoured.contains(T[At].getIdentifierInfo()))
    return false;
  C.addFixup({Fixup::Favour, 0, Fixup::NameAt{At}});
  return true;
}

void NameShadowing::switchSide(bool ToUser) {
  if (std::exchange(IsUsersSide, ToUser) == ToUser)
    return;
  for (auto [D, Kinds] : std::exchange(Hidden, {}))
    internals::exchangeLookupKinds(D, Kinds);
  for (IdentifierInfo *Name : llvm::make_first_range(Contested))
    hideOtherSide(Name);
}

void NameShadowing::hideOtherSide(IdentifierInfo *Name) {
  ASTContext &Context = S.Context;
  for (NamedDecl *Found : Context.getTranslationUnitDecl()->lookup(Name))
    if (isInUserCode(Found->getCanonicalDecl()) != IsUsersSide)
      for (Decl *D : Found->redecls())
        if (D->isInIdentifierNamespace(Contested[Name]))
          Hidden.emplace_back(D, internals::exchangeLookupKinds(D, 0));
  internals::forgetCDeclarations(Context, Name);
}

void NameShadowing::contest(Cell &C, IdentifierInfo *Name, bool IsTag) {
  constexpr unsigned Tags = Decl::IDNS_Tag | Decl::IDNS_Type;
  const unsigned Kinds = S.getLangOpts().CPlusPlus ? ~0u : IsTag ? Decl::IDNS_Tag : ~Tags;
  if (std::exchange(Contested[Name], Contested.lookup(Name) | Kinds) & Kinds)
    return;
  if (Kinds == Decl::IDNS_Tag)
    return hideOtherSide(Name);
  // A global variable's symbol is its plain name, like that of the library's function.
  Replacer.reserveSymbol(Name);
  // In C, a look-up that finds nothing declares the builtin of that name.
  if (!S.getLangOpts().CPlusPlus)
    Name->clearBuiltinID();
  for (Entity *E : Definitions.named(Name))
    if (auto *V = dyn_cast<VarDecl>(E->Decl); V && isGlobal(V))
      C.Successions.push_back({V, V});
  hideOtherSide(Name);
}

void NameShadowing::fixClash(Cell &C, const CellTokens &T, unsigned Begin,
                             const LoggedDiagnostic &Error) {
  std::optional<unsigned> At = T.indexOf(Error.Main.getLocation());
  if (!At || T[*At].isNot(tok::identifier))
    return;
  if (Error.id() == diag::err_ambiguous_reference || Error.id() == diag::err_ovl_ambiguous_call) {
    if (favourite(T[*At].getIdentifierInfo()) && addFavourFixup(C, T, *At))
      return;
    auto IsUsers = [](const StoredDiagnostic &Note) { return isInUserCode(Note); };
    if (isInUserCode(Error.Main) && llvm::any_of(Error.Notes, IsUsers) &&
        !llvm::all_of(Error.Notes, IsUsers) && !T[*At - 1].is(tok::coloncolon) &&
        !isCapture(T, *At))
      C.addFixup({Fixup::Qualify, *At});
    return;
  }
  bool Clashes = llvm::any_of(Error.Notes, [&](const StoredDiagnostic &Note) {
    bool Hides = Note.getID() == diag::note_decl_hiding_tag_type;
    return (Hides || Error.pointsAtPrevious(Note)) &&
           isInUserCode(Note) != isInUserCode(Error.Main);
  });
  if (Clashes)
    C.addFixup({Fixup::Contest, Begin, Fixup::NameAt{*At}});
}

void NameShadowing::fixSilentClash(Cell &C, const CellTokens &T, unsigned Begin,
                                   const NamedDecl *D) {
  IdentifierInfo *Name = D->getIdentifier();
  if (!Name || !isGlobal(D) || (Contested.lookup(Name) & Decl::IDNS_Ordinary))
    return;
  // `int abs(int) {...}` would define the C library's function, calls of which Clang folds away.
  // Another library may well declare a function for its user to define, as SystemC does `sc_main`.
  auto *Function = dyn_cast<FunctionDecl>(D);
  if (Function && Function->isThisDeclarationADefinition() && Function->isExternC() &&
      !Function->isInExternCContext() && !isInUserCode(Function->getFirstDecl()) &&
      isInCLibrary(*Function))
    if (std::optional<unsigned> At = T.indexOf(D->getLocation()))
      // In C, a prototype above the definition is the user's too.
      C.addFixup({Fixup::Contest, S.getLangOpts().CPlusPlus ? Begin : 0, Fixup::NameAt{*At}});
  // `struct index` would be hidden by the function.
  if (isa<TagDecl>(D) && S.getLangOpts().CPlusPlus &&
      llvm::any_of(D->getTranslationUnitDecl()->lookup(Name), [](NamedDecl *Other) {
        return !isInUserCode(Other) && isa<ValueDecl, UsingShadowDecl>(Other);
      }))
    contest(C, Name, /*IsTag=*/true);
}

} // namespace livecxx
