#include "Interpreter/EarlierFunctions.h"

#include "CodeGen/CodeOptions.h"
#include "CodeGen/Emitter.h"

using namespace clang;

namespace livecxx {
namespace {

/// Visits each function of the user's that has code, with its definition.
void forEachStored(Frontend &F, llvm::function_ref<void(Symbol &, const FunctionDecl *)> Visit) {
  for (const Symbol &S : F.store().symbols()) {
    if (!S.isFunction() || S.IsStep ||
        cast<llvm::Function>(S.Definition)->hasFnAttribute(LibraryAttribute))
      continue;
    auto *D = dyn_cast_or_null<FunctionDecl>(F.emitter().declarationOf(S.Definition->getName()));
    if (D && D->isDefined(D))
      Visit(F.store().symbolOf(*S.Definition), D);
  }
}

/// Compares the scopes of `D`, innermost first, and without their template arguments.
bool isCalled(const NamedDecl *D, StringRef Name) {
  if (!Name.consume_back(D->getNameAsString()))
    return false;
  if (Name.empty())
    return true;
  auto *Scope = dyn_cast<NamedDecl>(D->getDeclContext()->getRedeclContext());
  return Name.consume_back("::") && (Scope ? isCalled(Scope, Name) : Name.empty());
}

} // namespace

void renewCodeOptions(Frontend &F, const Cell &C) {
  const SourceManager &SM = F.sema().getSourceManager();
  SmallVector<SourceRange> Repeated;
  for (const Item &I : F.catalog().items())
    if (I.LastSeen == F.catalog().cell() && I.Cell != I.LastSeen)
      Repeated.push_back(SM.getExpansionRange(I.Range).getAsRange());
  if (Repeated.empty())
    return;
  forEachStored(F, [&](Symbol &S, const FunctionDecl *D) {
    const SourceLocation Loc = SM.getExpansionLoc(D->getLocation());
    auto Holds = [&](SourceRange R) { return R.getBegin() <= Loc && Loc <= R.getEnd(); };
    if (llvm::any_of(Repeated, Holds) &&
        setCodeOptions(cast<llvm::Function>(*S.Definition), *C.CodeOptions))
      F.store().outdate(S);
  });
}

void addFunctionsCalled(Frontend &F, Cell &C, StringRef Name) {
  auto Add = [&](const FunctionDecl *D) {
    auto *Class = dyn_cast<CXXRecordDecl>(D->getDeclContext());
    const Entity *Around = F.catalog().entityAround(D);
    if (!D->isDefined(D) || D->isTemplated() || D->isDeleted() || D->isConsteval() ||
        (Around && !Around->Live) ||
        !(isCalled(D, Name) || (Class && D->isUserProvided() && isCalled(Class, Name))))
      return false;
    C.Members.push_back(D);
    return true;
  };
  forEachStored(F, [&](Symbol &S, const FunctionDecl *D) {
    if (Add(D))
      F.store().outdate(S);
  });
  // Inline functions that nothing has called have no code yet.
  for (const Entity &E : F.catalog().entities()) {
    if (!E.Live || !E.Decl)
      continue;
    if (auto *Function = dyn_cast<FunctionDecl>(E.Decl))
      Add(Function);
    forEachFunctionIn(E.Decl, [&](NamedDecl *Member) { Add(Member->getAsFunction()); });
  }
}

} // namespace livecxx
