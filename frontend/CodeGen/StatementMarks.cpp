#include "CodeGen/StatementMarks.h"

#include "Basic/DeclTraits.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace clang;

namespace livecxx {
namespace {

using Site = FrameTable::Site;
using Statements = SmallVectorImpl<Stmt *>;

/// What kernel/magics/generated.py calls the code that it puts around the user's.
constexpr StringRef GeneratedFile = "<livecxx>";

/// Whether `D` has a name of the user's, and an address that takes no code to find.
bool isShown(const ValueDecl *D) {
  if (!D->getIdentifier() || D->getName().starts_with("__") ||
      VariableShape(D->getType()).Element->isVariablyModifiedType() ||
      isa<PackExpansionType>(D->getType()))
    return false;
  if (auto *Binding = dyn_cast<BindingDecl>(D))
    return Binding->getBinding() && Binding->getBinding()->getObjectKind() == OK_Ordinary;
  auto *V = cast<VarDecl>(D);
  const bool IsInRegister = V->hasLocalStorage() && V->hasAttr<AsmLabelAttr>();
  return !V->hasExternalStorage() && !V->getTLSKind() && !IsInRegister;
}

/// The statement that `S` labels, or null.
Stmt **labelledBy(Stmt *S) {
  Stmt **Last = nullptr;
  if (isa<LabelStmt, SwitchCase>(S))
    for (Stmt *&Child : S->children())
      Last = &Child;
  return Last;
}

} // namespace

VariableShape::VariableShape(QualType Whole) : Element(Whole.getCanonicalType()) {
  IsPointer = Element->isPointerType() && Element->getPointeeType()->isVariableArrayType();
  if (IsPointer)
    Element = Element->getPointeeType();
  while (auto *Array = dyn_cast<VariableArrayType>(Element))
    Element = Arrays.emplace_back(Array)->getElementType();
}

/// Marks the statements of one function. It enters no expression, and no OpenMP construct, whose
/// statements go into a function of their own.
class StatementMarker::Rewriter {
public:
  Rewriter(StatementMarker &Owner, FunctionDecl *F)
      : Owner(Owner), Build(*Owner.Build), Context(Build.Context), F(F), Table{F} {}

  FrameTable rewrite() && {
    const unsigned Entry = addSite(Site::Entry, F->getLocation());
    auto *Try = dyn_cast<CXXTryStmt>(F->getBody());
    CompoundStmt *Body = Try ? Try->getTryBlock() : cast<CompoundStmt>(F->getBody());
    SmallVector<Stmt *, 16> Out{nullptr};
    declareParameters(Out);
    const int Parameters = Table.Sites.front().Scope = Scope;
    const unsigned SlotsOnEntry = Table.Variables.size();
    for (Stmt *S : Body->body())
      append(S, Out);
    // Here the last statement's effect can be seen.
    if ((F->getReturnType()->isVoidType() || F->isMain()) && !isTopLevel())
      Out.push_back(site(Site::Statement, Body->getRBracLoc()));
    Scope = Parameters;
    if (Try)
      rewriteHandlers(Try);
    const SourceLocation At = Body->getLBracLoc();
    Out.front() = Build.call(Owner.OfFrame,
                             {Build.number(Entry, At), Build.number(Table.Variables.size(), At),
                              Build.number(SlotsOnEntry, At)},
                             At);
    if (Try)
      *Try->children().begin() = compound(Out, Body);
    else
      F->setBody(compound(Out, Body));
    return std::move(Table);
  }

private:
  bool isTopLevel() const {
    return F->getIdentifier() && F->getName().starts_with(StatementPrefix);
  }

  unsigned addSite(Site::Kind What, SourceRange Range) {
    return Table.Sites.emplace_back(Site{What, ++Owner.LastSite, Range, Scope}).Number;
  }

  Expr *site(Site::Kind What, SourceRange Range) {
    const SourceLocation At = Range.getBegin();
    return Build.call(Owner.OfSite, Build.number(addSite(What, Range), At), At);
  }

  /// The statements that one use of a macro gives are one step, as they are one line.
  bool continuesMacro(const Stmt *S) const {
    const SourceManager &SM = Context.getSourceManager();
    const Site &Last = Table.Sites.back();
    return S->getBeginLoc().isMacroID() && Last.What != Site::Entry &&
           SM.getExpansionLoc(S->getBeginLoc()) == SM.getExpansionLoc(Last.Range.getBegin());
  }

  /// `(site, (void)E)`. Unlike one more statement, it takes none of constant evaluation's steps.
  Expr *withSite(Site::Kind What, Expr *E) {
    Expr *Mark = site(What, E->getSourceRange());
    return Build.before(Mark, Build.convert(E, Context.VoidTy, CK_ToVoid));
  }

  Expr *withRound(Expr *Condition) {
    return Build.before(site(Site::Round, Condition->getEndLoc()), Condition);
  }

  void addVariable(const ValueDecl *D, Expr *Address, SourceLocation At, Statements &Out) {
    auto AddSlot = [&](FrameTable::Variable V, Expr *Word, CastKind Cast) {
      Expr *Slot = Build.number(Table.Variables.size(), At);
      Expr *Untyped = Build.convert(Word, Context.VoidPtrTy, Cast);
      Out.push_back(Build.call(Owner.OfLocal, {Slot, Untyped}, At));
      Table.Variables.push_back(V);
    };
    const QualType Type = Address->getType()->getPointeeType(), Size = Context.getSizeType();
    AddSlot({D, Type, std::exchange(Scope, Table.Variables.size())}, Address, CK_BitCast);
    // CodeGen has evaluated each bound once, and `_Countof` only uses that value.
    for (const VariableArrayType *Array : VariableShape(Type).Arrays) {
      TypeSourceInfo *Counted = Context.getTrivialTypeSourceInfo(QualType(Array, 0));
      AddSlot({D, Size, FrameTable::EmptyScope},
              new (Context) UnaryExprOrTypeTraitExpr(UETT_CountOf, Counted, Size, At, At),
              CK_IntegralToPointer);
    }
  }

  void declare(ValueDecl *D, Statements &Out, bool IsCaptured = false) {
    if (auto *Decomposition = dyn_cast<DecompositionDecl>(D))
      for (BindingDecl *Binding : Decomposition->flat_bindings())
        declare(Binding, Out);
    if (!isShown(D))
      return;
    const QualType Type = D->getType().getNonReferenceType();
    const SourceLocation At = IsCaptured ? F->getBody()->getBeginLoc() : D->getLocation();
    Expr *Name = DeclRefExpr::Create(Context, {}, {}, D, IsCaptured, At, Type, VK_LValue);
    addVariable(D,
                UnaryOperator::Create(Context, Name, UO_AddrOf, Context.getPointerType(Type),
                                      VK_PRValue, OK_Ordinary, At, false, {}),
                At, Out);
  }

  /// `S` may be null, or declare nothing.
  void declareAll(Stmt *S, Statements &Out) {
    if (auto *Declarations = dyn_cast_or_null<DeclStmt>(S))
      for (Decl *D : Declarations->decls())
        if (auto *V = dyn_cast<VarDecl>(D))
          declare(V, Out);
  }

  void declareParameters(Statements &Out) {
    const SourceLocation At = F->getBody()->getBeginLoc();
    auto DeclareThis = [&](QualType Object) {
      addVariable(nullptr, CXXThisExpr::Create(Context, At, Context.getPointerType(Object), true),
                  At, Out);
    };
    auto *Method = dyn_cast<CXXMethodDecl>(F);
    if (Method && Method->isImplicitObjectMemberFunction()) {
      const CXXRecordDecl *Class = Method->getParent();
      if (!Class->isLambda())
        DeclareThis(Method->getFunctionObjectParameterType());
      for (auto [Capture, Field] : llvm::zip(Class->captures(), Class->fields())) {
        const QualType Held = Field->getType();
        if (Capture.capturesVariable() && !Held->isVariablyModifiedType())
          declare(Capture.getCapturedVar(), Out, /*IsCaptured=*/true);
        else if (Capture.capturesThis())
          DeclareThis(Held->isPointerType() ? Held->getPointeeType() : Held);
      }
    }
    for (ParmVarDecl *Parameter : F->parameters())
      declare(Parameter, Out);
  }

  CompoundStmt *compound(ArrayRef<Stmt *> Parts, const Stmt *Original) {
    auto *Braces = dyn_cast<CompoundStmt>(Original);
    return CompoundStmt::Create(
        Context, Parts, Braces ? Braces->getStoredFPFeaturesOrDefault() : FPOptionsOverride(),
        Original->getBeginLoc(), Original->getEndLoc());
  }

  /// What takes the place of `S`, a block or what another statement controls. It starts with
  /// `First`.
  Stmt *block(Stmt *S, ArrayRef<Stmt *> First = {}) {
    if (!S)
      return nullptr;
    // CodeGen looks for `[[likely]]` only on the branch itself.
    if (auto *Attributed = dyn_cast<AttributedStmt>(S); Attributed && Stmt::getLikelihoodAttr(S))
      return withAttributesOf(Attributed, block(Attributed->getSubStmt(), First));
    llvm::SaveAndRestore Outer(Scope);
    SmallVector<Stmt *, 16> Out(First);
    auto *Braces = dyn_cast<CompoundStmt>(S);
    for (Stmt *Part : Braces ? ArrayRef(Braces->body_begin(), Braces->size()) : ArrayRef(S))
      append(Part, Out);
    return Braces || Out.size() > 1 ? compound(Out, S) : Out.front();
  }

  /// Adds `S` to a block, between its marks.
  void append(Stmt *S, Statements &Out) {
    if (Stmt **Labelled = labelledBy(S)) {
      // The label moves to the first mark, so that a declaration stays in its block.
      const size_t First = Out.size();
      append(*Labelled, Out);
      *Labelled = std::exchange(Out[First], S);
    } else if (auto *E = dyn_cast<Expr>(S)) {
      Out.push_back(continuesMacro(E) ? E : withSite(Site::Statement, E));
    } else if (isa<CompoundStmt>(S)) {
      Out.push_back(block(S));
    } else if (auto *Likely = dyn_cast<AttributedStmt>(S); Likely && Stmt::getLikelihoodAttr(S)) {
      const size_t First = Out.size();
      append(Likely->getSubStmt(), Out);
      Out[First] = withAttributesOf(Likely, Out[First]);
    } else {
      // Other attributes, such as a loop's hints, must stay on their statement.
      Stmt *Plain = S;
      while (auto *Attributed = dyn_cast<AttributedStmt>(Plain))
        Plain = Attributed->getSubStmt();
      const bool IsSimple = isa<DeclStmt, ReturnStmt>(Plain);
      if (startsWithCode(Plain) && !continuesMacro(Plain))
        Out.push_back(
            site(Site::Statement, IsSimple ? Plain->getSourceRange() : Plain->getBeginLoc()));
      Out.push_back(S);
      rewriteParts(Plain);
      declareAll(Plain, Out);
    }
  }

  Stmt *withAttributesOf(const AttributedStmt *Original, Stmt *S) {
    return AttributedStmt::Create(Context, Original->getAttrLoc(), Original->getAttrs(), S);
  }

  /// Whether `S` does anything before the site of its first part, or of its condition.
  static bool startsWithCode(const Stmt *S) {
    if (auto *Declarations = dyn_cast<DeclStmt>(S))
      return llvm::any_of(Declarations->decls(), llvm::IsaPred<VarDecl>);
    if (auto *For = dyn_cast<ForStmt>(S))
      return For->getInit() || For->getInc() || For->getConditionVariable();
    if (auto *While = dyn_cast<WhileStmt>(S))
      return While->getConditionVariable();
    return !isa<NullStmt, DoStmt, CXXTryStmt>(S);
  }

  void rewriteParts(Stmt *S) {
    llvm::SaveAndRestore Outer(Scope);
    SmallVector<Stmt *, 4> Declared;
    if (auto *If = dyn_cast<IfStmt>(S)) {
      declareAll(If->getInit(), Declared);
      declareAll(If->getConditionVariableDeclStmt(), Declared);
      If->setThen(block(If->getThen(), Declared));
      if (If->getElse())
        If->setElse(block(If->getElse(), Declared));
    } else if (auto *For = dyn_cast<ForStmt>(S)) {
      declareAll(For->getInit(), Declared);
      if (For->getInc())
        For->setInc(withSite(Site::Round, For->getInc()));
      else
        For->setCond(withRound(For->getCond() ? For->getCond() : Build.truth(S->getBeginLoc())));
      declareAll(For->getConditionVariableDeclStmt(), Declared);
      For->setBody(block(For->getBody(), Declared));
    } else if (auto *Range = dyn_cast<CXXForRangeStmt>(S)) {
      declareAll(Range->getInit(), Declared);
      Range->setInc(withSite(Site::Round, Range->getInc()));
      declareAll(Range->getLoopVarStmt(), Declared);
      Range->setBody(block(Range->getBody(), Declared));
    } else if (auto *While = dyn_cast<WhileStmt>(S)) {
      While->setCond(withRound(While->getCond()));
      declareAll(While->getConditionVariableDeclStmt(), Declared);
      While->setBody(block(While->getBody(), Declared));
    } else if (auto *Do = dyn_cast<DoStmt>(S)) {
      Do->setBody(block(Do->getBody()));
      // `do ... while (0)` is no loop, and CodeGen should go on seeing that.
      if (bool Repeats; !Do->getCond()->EvaluateAsBooleanCondition(Repeats, Context) || Repeats)
        Do->setCond(withRound(Do->getCond()));
    } else if (auto *Switch = dyn_cast<SwitchStmt>(S)) {
      declareAll(Switch->getInit(), Declared);
      declareAll(Switch->getConditionVariableDeclStmt(), Declared);
      for (Stmt *Mark : Declared) // Nothing reaches the start of the body.
        Switch->setCond(Build.before(cast<Expr>(Mark), Switch->getCond()));
      Switch->setBody(block(Switch->getBody()));
    } else if (auto *Try = dyn_cast<CXXTryStmt>(S)) {
      *Try->children().begin() = block(Try->getTryBlock());
      rewriteHandlers(Try);
    }
  }

  void rewriteHandlers(CXXTryStmt *Try) {
    for (unsigned I = 0; I < Try->getNumHandlers(); ++I) {
      llvm::SaveAndRestore Outer(Scope);
      CXXCatchStmt *Handler = Try->getHandler(I);
      SmallVector<Stmt *, 1> Declared;
      if (VarDecl *Caught = Handler->getExceptionDecl())
        declare(Caught, Declared);
      *Handler->children().begin() = block(Handler->getHandlerBlock(), Declared);
    }
  }

  StatementMarker &Owner;
  MarkBuilder &Build;
  ASTContext &Context;
  FunctionDecl *F;
  FrameTable Table;
  int Scope = FrameTable::EmptyScope;
};

class StatementMarker::Finder : public DynamicRecursiveASTVisitor {
public:
  llvm::SmallSetVector<FunctionDecl *, 8> Functions;

  // Each instance of a template reaches the consumer by itself.
  bool TraverseDecl(Decl *D) override {
    return !D || D->isTemplated() || DynamicRecursiveASTVisitor::TraverseDecl(D);
  }
  bool TraverseLambdaExpr(LambdaExpr *E) override {
    if (E->isGenericLambda())
      return true;
    Functions.insert(E->getCallOperator());
    return DynamicRecursiveASTVisitor::TraverseLambdaExpr(E);
  }
  bool VisitFunctionDecl(FunctionDecl *F) override {
    Functions.insert(F);
    return true;
  }
};

/// A coroutine has no body of the usual kind, and its frame would not nest with its callers'.
bool StatementMarker::wantsMarks(const FunctionDecl *F) const {
  if (!F->doesThisDeclarationHaveABody() || F->isImplicit() || F->isDefaulted() ||
      F->isImmediateFunction() || F->hasAttr<NakedAttr>() || !isInUserCode(F) ||
      !isa_and_nonnull<CompoundStmt, CXXTryStmt>(F->getBody()) ||
      MarkedBodies.contains(F->getBody()))
    return false;
  // CodeGen leaves the stores of vtable pointers out of an empty destructor.
  if (isa<CXXDestructorDecl>(F) && F->hasTrivialBody())
    return false;
  const SourceManager &SM = F->getASTContext().getSourceManager();
  return !SkippedCells.contains(SM.getFilename(SM.getExpansionLoc(F->getLocation()))) &&
         SM.getPresumedLoc(F->getLocation()).getFilename() != GeneratedFile;
}

void StatementMarker::mark(Decl *D) {
  if (!isInUserCode(D))
    return;
  if (!Build) {
    ASTContext &Context = Build.emplace(D->getASTContext()).Context;
    const QualType Number = Context.UnsignedLongLongTy;
    OfFrame = Build->declare(FrameMark, {Number, Number, Number});
    OfSite = Build->declare(SiteMark, Number);
    OfLocal = Build->declare(LocalMark, {Number, Context.VoidPtrTy});
    for (FunctionDecl *Mark : {OfFrame, OfSite, OfLocal})
      Mark->addAttr(NoThrowAttr::CreateImplicit(Context));
  }
  Finder Found;
  Found.TraverseDecl(D);
  for (FunctionDecl *F : Found.Functions)
    if (wantsMarks(F)) {
      Tables.push_back(Rewriter(*this, F).rewrite());
      MarkedBodies.insert(F->getBody());
    }
}

unsigned StatementMarker::addDefinition(const VarDecl *V) {
  const SourceRange Range(V->getLocation(), V->getEndLoc());
  Tables.push_back({V, {}, {{Site::Statement, ++LastSite, Range, FrameTable::EmptyScope}}});
  return LastSite;
}

} // namespace livecxx
