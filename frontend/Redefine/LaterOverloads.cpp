#include "Redefine/LaterOverloads.h"

#include "clang/Sema/Overload.h"

using namespace clang;

namespace livecxx {
namespace {

/// Stops at the first call that would change.
class CallFinder : public DynamicRecursiveASTVisitor {
public:
  CallFinder(Sema &S, Catalog &Definitions, SourceLocation Since)
      : S(S), Definitions(Definitions), Since(Since) {}

  bool VisitCallExpr(CallExpr *Call) override {
    Expr *Callee = Call->getCallee()->IgnoreParenImpCasts();
    if (auto *Open = dyn_cast<UnresolvedLookupExpr>(Callee))
      return newcomers(Open->getName()).empty();
    auto *Bound = dyn_cast<DeclRefExpr>(Callee);
    auto *Chosen = Bound ? dyn_cast<FunctionDecl>(Bound->getDecl()) : nullptr;
    if (!Chosen || isa<CXXMethodDecl>(Chosen) || Call->isTypeDependent())
      return true;
    SmallVector<NamedDecl *> Rivals = newcomers(Chosen->getDeclName());
    return Rivals.empty() || isStillBest(Call, Chosen, Rivals);
  }

private:
  SmallVector<NamedDecl *> newcomers(DeclarationName Name) {
    SmallVector<NamedDecl *> Found;
    if (!Name.isIdentifier())
      return Found;
    const SourceManager &SM = S.getSourceManager();
    for (Entity *E : Definitions.named(Name))
      if (E->Decl->getAsFunction() && !E->Decl->isCXXClassMember() &&
          Since <= SM.getFileLoc(E->Decl->getCanonicalDecl()->getLocation()) &&
          isInUserCode(E->Decl->getCanonicalDecl()))
        Found.push_back(E->Decl);
    return Found;
  }

  bool isStillBest(CallExpr *Call, FunctionDecl *Chosen, ArrayRef<NamedDecl *> Rivals) {
    SmallVector<Expr *> Arguments;
    for (Expr *Argument : Call->arguments())
      if (!Argument->isDefaultArgument())
        Arguments.push_back(Argument->IgnoreUnlessSpelledInSource());
    UnresolvedSet<4> Functions;
    Functions.addDecl(Chosen);
    for (NamedDecl *Rival : Rivals)
      Functions.addDecl(Rival);
    OverloadCandidateSet Candidates(Call->getExprLoc(), OverloadCandidateSet::CSK_Normal);
    S.AddFunctionCandidates(Functions, Arguments, Candidates);
    OverloadCandidateSet::iterator Best;
    return Candidates.BestViableFunction(S, Call->getExprLoc(), Best) == OR_Success &&
           Best->Function == Chosen;
  }

  Sema &S;
  Catalog &Definitions;
  SourceLocation Since;
};

} // namespace

bool callsWouldChange(Sema &S, Catalog &Definitions, const Item &I) {
  // Locations grow with each cell. The next cell's start stands for all that came later.
  CallFinder Finder(S, Definitions, Definitions.cellStart(I.Cell + 1));
  return !llvm::all_of(I.Decls, [&](Decl *D) { return Finder.TraverseDecl(D); });
}

} // namespace livecxx
