#include "Lambdas.h"

#include "Frontend.h"
#include "Tokens.h"
#include "Uses.h"

using namespace clang;

namespace livecxx {
namespace {

/// Whether `D` would be an automatic variable if the cells were the body of `main`.
bool wouldBeLocal(const ValueDecl *D) {
  if (auto *Binding = dyn_cast<BindingDecl>(D))
    D = Binding->getDecomposedDecl();
  auto *V = dyn_cast_or_null<VarDecl>(D);
  if (!V || !V->getDeclContext()->isTranslationUnit() || !isInUserCode(V))
    return false;
  const SourceManager &SM = V->getASTContext().getSourceManager();
  bool InCell =
      SM.isWrittenInMainFile(SM.getIncludeLoc(SM.getFileID(SM.getExpansionLoc(V->getLocation()))));
  return InCell && V->getStorageClass() == SC_None && !V->getTLSKind() && !V->isInline() &&
         !isa<VarTemplateSpecializationDecl>(V) &&
         (V->getType()->isReferenceType() || !isConstant(V));
}

/// Uses that an earlier attempt qualified would miss the copy. Those still ambiguous come back.
void addCopy(Cell &C, const Tokens &T, Mend Copy, const IdentifierInfo *Name) {
  if (llvm::is_contained(C.Mends, Copy))
    return;
  llvm::erase_if(C.Mends, [&](const Mend &M) {
    return M.What == Mend::Qualify && T[M.Token].getIdentifierInfo() == Name;
  });
  C.mend(Copy);
}

class DefaultCaptures : public DynamicRecursiveASTVisitor {
public:
  DefaultCaptures(Cell &C, const Tokens &T) : C(C), T(T) {}

  bool TraverseCXXRecordDecl(CXXRecordDecl *) override { return true; }

  bool TraverseLambdaExpr(LambdaExpr *Lambda) override {
    for (Expr *Init : Lambda->capture_inits())
      TraverseStmt(Init);
    // Once the outermost lambda has its copies, those within it capture them in the usual way.
    if (Default || Lambda->getCaptureDefault() != LCD_ByCopy)
      return TraverseStmt(Lambda->getBody());
    Default = T.indexOf(Lambda->getCaptureDefaultLoc());
    Captured.clear();
    for (unsigned I = Default ? *Default : 0, End = T.find(I, tok::r_square); Default && I < End;
         ++I)
      if (T[I].is(tok::identifier) && T[I - 1].is(tok::amp))
        Captured.insert(T[I].getIdentifierInfo());
    TraverseStmt(Lambda->getBody());
    Default.reset();
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr *Use) override {
    ValueDecl *D = Use->getDecl();
    if (!Default || Use->isNonOdrUse() == NOUR_Unevaluated || !wouldBeLocal(D))
      return true;
    std::optional<unsigned> At = T.indexOf(Use->getLocation());
    if (At && T[*At].is(tok::identifier) && T[*At - 1].isNot(tok::coloncolon) &&
        Captured.insert(D->getIdentifier()).second)
      addCopy(
          C, T,
          {D->getType()->isArrayType() ? Mend::ImpliedArray : Mend::CaptureImplied, *Default, *At},
          D->getIdentifier());
    return true;
  }

private:
  Cell &C;
  const Tokens &T;
  /// The `=` of the lambda that is being walked.
  std::optional<unsigned> Default;
  llvm::SmallPtrSet<const IdentifierInfo *, 8> Captured;
};

bool isInIntroducer(const Tokens &T, unsigned At) {
  if (!T[At + 1].isOneOf(tok::comma, tok::r_square))
    return false;
  unsigned I = At - 1 - T[At - 1].is(tok::amp);
  if (!T[I].isOneOf(tok::comma, tok::l_square))
    return false;
  for (int Depth = 0; I < At; --I) {
    Depth += T[I].isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
    Depth -= T[I].isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
    if (Depth < 0) // After an operand, a bracket is a subscript.
      return T[I].is(tok::l_square) && !T[I - 1].isLiteral() &&
             !T[I - 1].isOneOf(tok::identifier, tok::r_paren, tok::r_square) &&
             T[T.find(At, tok::r_square) + 1].isOneOf(tok::l_paren, tok::l_brace, tok::less,
                                                      tok::kw_mutable, tok::kw_noexcept,
                                                      tok::arrow);
  }
  return false;
}

} // namespace

bool isOutsideFunctions(const Item &I) {
  return I.IsStatement || llvm::none_of(I.Decls, [](const Decl *D) {
           return isa<FunctionDecl, FunctionTemplateDecl, ClassTemplateDecl, RecordDecl>(D);
         });
}

bool mendCapture(Frontend &F, Cell &C, const Tokens &T, unsigned At) {
  if (!isInIntroducer(T, At))
    return false;
  if (T[At - 1].is(tok::amp)) {
    C.mend({Mend::CaptureReference, At});
    return true;
  }
  const IdentifierInfo *Name = T[At].getIdentifierInfo();
  bool IsArray = llvm::any_of(F.catalog().named(Name), [](Entity *E) {
    auto *V = dyn_cast<ValueDecl>(E->Decl);
    return V && V->getType()->isArrayType();
  });
  addCopy(C, T, {Mend::CaptureCopy, At, IsArray}, Name);
  return true;
}

void mendDefaultCaptures(Cell &C, const Tokens &T, const Item &I) {
  DefaultCaptures Finder(C, T);
  for (Decl *D : I.Decls)
    Finder.TraverseDecl(D);
}

} // namespace livecxx
