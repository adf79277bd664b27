#include "Interpreter/InstantiationContext.h"

#include "Basic/TemplateArguments.h"
#include "Lex/InputDigests.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace clang;

namespace livecxx {
namespace {

/// Whether no template that was parsed before `D` could find it.
bool isPlainVariable(const Decl *D) {
  auto *V = dyn_cast<VarDecl>(D);
  return V && !isa<VarTemplateSpecializationDecl>(V) && !V->isInline() && !V->getPreviousDecl() &&
         !V->isExternC() && V->getDeclContext()->isTranslationUnit();
}

bool isInertDeclaration(const Decl *D) {
  if (auto *Linkage = dyn_cast<LinkageSpecDecl>(D))
    return llvm::all_of(Linkage->decls(), isHelper);
  return isPlainVariable(D) || isHelper(D);
}

/// Whether `D`, of the user's, specialises or defines something that a library's code may use.
bool intrudes(const NamedDecl *D) {
  if (auto *F = dyn_cast<FunctionDecl>(D);
      F && !isHelper(F) && (F->isExternC() || F->isReplaceableGlobalAllocationFunction()))
    return true;
  if (auto *V = dyn_cast<VarDecl>(D); V && V->isExternC())
    return true;
  if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    return !isInUserCode(Class->getSpecializedTemplate()) && !hasUsersArguments(D);
  if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
    return !isInUserCode(Variable->getSpecializedTemplate()) && !hasUsersArguments(D);
  if (auto *F = dyn_cast<FunctionDecl>(D); F && F->getPrimaryTemplate())
    return !isInUserCode(F->getPrimaryTemplate()) && !hasUsersArguments(D);
  if (isa<NamespaceDecl>(D) || hasUsersArguments(D))
    return false;
  // An explicit specialisation of a member takes over the location of its first declaration.
  auto *Parent = dyn_cast<RecordDecl>(D->getDeclContext());
  return !isInUserCode(D->getCanonicalDecl()) || (Parent && !isInUserCode(Parent));
}

} // namespace

bool InstantiationContext::isInert(const Cell &C) const {
  const StringRef Code = C.Code;
  if (Inputs.Count != InputsSeen || !C.Deleted.empty() || C.Source.IsFile ||
      llvm::any_of(ArrayRef<StringRef>{"#", "%:", "??", "_Pragma", "namespace"},
                   [&](StringRef Word) { return Code.contains(Word); }))
    return false;
  return llvm::all_of(C.Retired,
                      [&](const Entity *E) { return E->Decl && isInertDeclaration(E->Decl); }) &&
         llvm::all_of(newestItems(), [&](const Item &I) {
           return I.IsStatement || llvm::all_of(I.Decls, isInertDeclaration);
         });
}

bool InstantiationContext::add(const Cell &C) {
  const bool IsInert = isInert(C);
  // Which helpers a session needs depends on what it has shown, and nothing refers to them.
  if (IsInert && C.IsHelper)
    return false;
  WasInert = IsInert;
  auto Add = [&](StringRef Text) { History.update((Twine(Text.size()) + ":" + Text).str()); };
  Add(C.Code);
  for (const Entity *E : C.Retired)
    Add(E->name());
  for (auto [Offset, Value] : std::map<unsigned, uint64_t>(C.Bounds.begin(), C.Bounds.end()))
    Add((Twine(Offset) + "=" + Twine(Value)).str());
  Add(C.IsProgram ? "a program" : "a cell");
  if (std::exchange(InputsSeen, Inputs.Count) != Inputs.Count)
    for (uint64_t Each : Inputs.Digests)
      Add(llvm::utohexstr(Each));
  if (!IsInert)
    Digest = llvm::toHex(History.result());
  return !IsInert;
}

void InstantiationContext::retract(unsigned Position) {
  History.update(("retract " + Twine(Position)).str());
  if (!WasInert)
    Digest = llvm::toHex(History.result());
}

bool InstantiationContext::mayChangeInstances(const Cell &C) const {
  bool Found = llvm::any_of(C.Retired, [](const Entity *E) {
    const FunctionDecl *F = E->Decl ? E->Decl->getAsFunction() : nullptr;
    return E->Decl && (intrudes(E->Decl) || (F && F->isConstexpr()));
  });
  for (const Item &I : newestItems())
    for (Decl *Written : I.IsStatement ? ArrayRef<Decl *>() : ArrayRef(I.Decls))
      forEachDeclared(Written, [&](NamedDecl *D) { Found |= intrudes(D); });
  return Found;
}

} // namespace livecxx
