#include "Parse/LambdaCaptures.h"

#include "Lex/CellTokens.h"

using namespace clang;

namespace livecxx {
namespace {

/// Whether `D` would be an automatic variable if the cells were the body of `main`.
bool wouldBeLocal(const ValueDecl *D) {
  if (auto *Binding = dyn_cast<BindingDecl>(D))
    D = Binding->getDecomposedDecl();
  auto *V = dyn_cast_or_null<VarDecl>(D);
  if (!V || !V->getDeclContext()->isTranslationUnit() || !isInCell(V))
    return false;
  return V->getStorageClass() == SC_None && !V->getTLSKind() && !V->isInline() &&
         !isa<VarTemplateSpecializationDecl>(V) &&
         (V->getType()->isReferenceType() || !isConstant(V));
}

/// Adds the fixups of one item, except those inside a lambda that gets a copy of the same name:
/// the next attempt finds that copy in the usual way.
void addOutermost(Cell &C, const CellTokens &T, SmallVectorImpl<Fixup> &Found) {
  llvm::stable_sort(Found, [](const Fixup &A, const Fixup &B) { return A.Token < B.Token; });
  llvm::DenseMap<const IdentifierInfo *, unsigned> CopiedUntil;
  for (const Fixup &Each : Found) {
    const IdentifierInfo *Name =
        T[Each.isImpliedCapture() ? Each.nameToken() : Each.Token].getIdentifierInfo();
    if (Each.Token < CopiedUntil.lookup(Name) || llvm::is_contained(C.Fixups, Each))
      continue;
    if (Each.What != Fixup::CaptureNothing) {
      unsigned Body = T.find(T.find(Each.Token, tok::r_square) + 1, tok::l_brace);
      CopiedUntil[Name] = T.find(Body + 1, tok::r_brace);
      // Uses that an earlier attempt qualified would miss the copy. Those still ambiguous come
      // back.
      llvm::erase_if(C.Fixups, [&](const Fixup &Other) {
        return Other.What == Fixup::Qualify && T[Other.Token].getIdentifierInfo() == Name;
      });
    }
    C.addFixup(Each);
  }
}

class DefaultCaptures : public DynamicRecursiveASTVisitor {
public:
  DefaultCaptures(SmallVectorImpl<Fixup> &Found, const CellTokens &T) : Found(Found), T(T) {}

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
      Found.push_back(
          {D->getType()->isArrayType() ? Fixup::CaptureImpliedArray : Fixup::CaptureImplied,
           *Default, Fixup::NameAt{*At}});
    return true;
  }

private:
  SmallVectorImpl<Fixup> &Found;
  const CellTokens &T;
  /// The `=` of the lambda that is being walked.
  std::optional<unsigned> Default;
  llvm::SmallPtrSet<const IdentifierInfo *, 8> Captured;
};

Fixup fixupOfCapture(Catalog &Definitions, const CellTokens &T, unsigned At) {
  bool IsArray = false, IsConstant = false;
  for (Entity *E : Definitions.named(T[At].getIdentifierInfo()))
    if (auto *V = dyn_cast<VarDecl>(E->Decl); V && !V->isCXXClassMember()) {
      IsArray = V->getType()->isArrayType();
      IsConstant = !V->getType()->isReferenceType() && isConstant(V);
    }
  if (IsConstant || T[At - 1].is(tok::amp))
    return {Fixup::CaptureNothing, At};
  return {IsArray ? Fixup::CaptureArrayCopy : Fixup::CaptureCopy, At};
}

bool isOutsideFunctions(const Item &I) {
  return I.IsStatement || llvm::none_of(I.Decls, [](const Decl *D) {
           return isa<FunctionDecl, FunctionTemplateDecl, ClassTemplateDecl, RecordDecl>(D);
         });
}

} // namespace

bool isCapture(const CellTokens &T, unsigned At) {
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

void fixCaptures(Catalog &Definitions, Cell &C, const CellTokens &T, const Item &I,
                 ArrayRef<unsigned> Refused) {
  if (!isOutsideFunctions(I))
    return;
  SmallVector<Fixup> Found;
  for (unsigned At : Refused)
    Found.push_back(fixupOfCapture(Definitions, T, At));
  DefaultCaptures Finder(Found, T);
  for (Decl *D : I.Decls)
    Finder.TraverseDecl(D);
  addOutermost(C, T, Found);
}

} // namespace livecxx
