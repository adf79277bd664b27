// The part of Redefinitions that keeps a file's `static` names, and those of its unnamed
// namespaces, from replacing or being replaced by any but that file's own.

#include "Lex/CellTokens.h"
#include "Redefine/Redefinitions.h"

using namespace clang;

namespace livecxx {
namespace {

bool hasInternalLinkage(const NamedDecl *D) {
  if (auto *Template = dyn_cast<TemplateDecl>(D); Template && Template->getTemplatedDecl())
    D = Template->getTemplatedDecl();
  if (D->isCXXClassMember() || isa<NamespaceDecl>(D))
    return false;
  return D->isInAnonymousNamespace() ||
         (isa<FunctionDecl, VarDecl>(D) && D->getFormalLinkage() == Linkage::Internal);
}

} // namespace

bool Redefinitions::isOfAnotherOrigin(const Cell &C, const Entity &E) const {
  return Definitions.cellOrigin(E.Cell) != C.Source.Id;
}

bool Redefinitions::isLocalToAnotherFile(const Cell &C, const Entity &E) const {
  return E.Decl && Files.contains(Definitions.cellOrigin(E.Cell)) && isOfAnotherOrigin(C, E) &&
         isInCell(E.Decl) && hasInternalLinkage(E.Decl);
}

/// Its users are not stale: it is all that they were ever meant to use.
void Redefinitions::retireQuietly(Cell &C, Entity &E) {
  const size_t Before = C.Retired.size();
  retire(C, E);
  C.Retired.resize(Before);
}

void Redefinitions::beginFile(Cell &C, const CellTokens &T) {
  Files.insert(C.Source.Id);
  for (unsigned At = 0; At < T.size(); ++At)
    if (T[At].is(tok::identifier) && T.isInCell(At))
      for (Entity *E : Definitions.named(T[At].getIdentifierInfo()))
        if (E->Live && isLocalToAnotherFile(C, *E))
          retireQuietly(C, *E);
}

void Redefinitions::keepApart(Cell &C, NamedDecl *New) {
  const bool IsLocal = C.Source.IsFile && isInCell(New) && hasInternalLinkage(New);
  llvm::erase_if(C.Retired, [&](Entity *Old) {
    if (!Old->Decl || Old->Decl->getDeclName() != New->getDeclName())
      return false;
    if (IsLocal && isOfAnotherOrigin(C, *Old) && isa<FunctionDecl, VarDecl>(Old->Decl)) {
      Shadowed.emplace_back(Old, New);
      return true;
    }
    return isLocalToAnotherFile(C, *Old);
  });
}

void Redefinitions::endFile(Cell &C) {
  for (auto [Old, Local] : std::exchange(Shadowed, {})) {
    if (Entity *E = Definitions.entityOf(Local); E && E->Live)
      retireQuietly(C, *E);
    const unsigned Home = Old->Cell;
    restore(*Old, Old->Decl, /*Visible=*/true);
    Old->Cell = Home;
  }
}

} // namespace livecxx
