// Lists the session's items, for `%export`.

#include "Basic/JSON.h"
#include "Query/Queries.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// Finds the items that declare the top-level variables which some code uses.
class VariableFinder : public DynamicRecursiveASTVisitor {
public:
  explicit VariableFinder(const Catalog &Definitions) : Definitions(Definitions) {}

  bool VisitDeclRefExpr(DeclRefExpr *E) override {
    const ValueDecl *D = E->getDecl();
    if (const auto *Binding = dyn_cast<BindingDecl>(D); Binding && !Definitions.itemOf(D))
      D = Binding->getDecomposedDecl();
    if (const Item *Declaring = isa<VarDecl, BindingDecl>(D) ? Definitions.itemOf(D) : nullptr) {
      Found.insert(Declaring);
      if (!llvm::all_of(Lambdas, [&](auto *Lambda) { return wouldCapture(Lambda, E->getDecl()); }))
        Uncaptured.insert(Declaring);
    }
    return true;
  }

  bool TraverseLambdaExpr(LambdaExpr *E) override {
    Lambdas.push_back(E);
    DynamicRecursiveASTVisitor::TraverseLambdaExpr(E);
    Lambdas.pop_back();
    return true;
  }

  llvm::SmallSetVector<const Item *, 4> Found;
  /// Those that a lambda could not reach if they were local.
  llvm::SmallSetVector<const Item *, 4> Uncaptured;

private:
  /// Goes by the text, since the AST has no capture of a top-level variable.
  static bool wouldCapture(const LambdaExpr *Lambda, const ValueDecl *D) {
    const ASTContext &Ctx = D->getASTContext();
    const SourceManager &SM = Ctx.getSourceManager();
    SmallVector<StringRef> Words;
    SplitString(Lexer::getSourceText(SM.getExpansionRange(Lambda->getIntroducerRange()), SM,
                                     Ctx.getLangOpts()),
                Words, "[](){}&*=,. \t\r\n");
    return Lambda->getCaptureDefault() != LCD_None || llvm::is_contained(Words, D->getName());
  }

  const Catalog &Definitions;
  SmallVector<const LambdaExpr *> Lambdas;
};

/// The scopes around an item, the outermost first, each as it is opened.
json::Array scopesOf(const DeclContext *DC) {
  if (!DC || DC->isTranslationUnit())
    return {};
  json::Array Scopes = scopesOf(DC->getLexicalParent());
  if (const auto *Namespace = dyn_cast<NamespaceDecl>(DC))
    Scopes.push_back(
        (Twine(Namespace->isInline() ? "inline " : "") + "namespace " + Namespace->getName())
            .str());
  else if (DC->isExternCContext())
    Scopes.push_back("extern \"C\"");
  return Scopes;
}

/// The names that other code would reach it by; for an operator, its token.
json::Array namesOf(const Item &I) {
  json::Array Names;
  for (Decl *D : I.Decls)
    forEachDeclared(D, [&](NamedDecl *Named) {
      if (OverloadedOperatorKind Operator = Named->getDeclName().getCXXOverloadedOperator())
        Names.push_back(getOperatorSpelling(Operator));
      else if (Named->getIdentifier() && !I.IsStatement && !Named->isCXXClassMember())
        Names.push_back(Named->getName());
    });
  return Names;
}

/// Whether `D` is a variable of C with a run-time initialiser: see Parse/RunTimeInitialisers.h.
bool isAssigned(const Decl *D) {
  const auto *Variable = dyn_cast<VarDecl>(D);
  return Variable && Variable->hasInit() && D->hasAttr<LoaderUninitializedAttr>();
}

/// A program can have such variables only as a bare declaration, and statements in `main`.
void addAssignments(json::Object &Out, const Item &I) {
  ASTContext &Ctx = I.Decls.front()->getASTContext();
  const SourceManager &SM = Ctx.getSourceManager();
  json::Array Assignments;
  for (Decl *D : I.Decls) {
    auto *Variable = dyn_cast<VarDecl>(D);
    if (!Variable || !Variable->hasInit())
      continue;
    const Expr *Init = Variable->getInit();
    const StringRef Text =
        Lexer::getSourceText(SM.getExpansionRange(Init->getSourceRange()), SM, Ctx.getLangOpts());
    const bool IsPlain = !Variable->getType()->isArrayType() && !Text.starts_with("{");
    Assignments.push_back(json::Array{Variable->getName(), jsonText(Text), IsPlain});
    Qualifiers Dropped; // This fork is thrown away.
    const QualType Writable = Ctx.getUnqualifiedArrayType(Variable->getType(), Dropped);
    Variable->setTypeSourceInfo(Ctx.getTrivialTypeSourceInfo(Writable));
  }
  PrintingPolicy Policy = Ctx.getPrintingPolicy();
  Policy.SuppressInitializers = true;
  std::string Declaration;
  llvm::raw_string_ostream Stream(Declaration);
  auto Group = I.Decls;
  // Clang's printer leaves out the body of a tag that is defined here.
  if (Decl *First = Group.front(); isa<TagDecl>(First) && isDefinition(cast<TagDecl>(First))) {
    Stream << Lexer::getSourceText(SM.getExpansionRange(First->getSourceRange()), SM,
                                   Ctx.getLangOpts())
           << " ";
    Policy.SuppressSpecifiers = true;
  }
  llvm::erase_if(Group, llvm::IsaPred<TagDecl>);
  Decl::printGroup(Group.data(), Group.size(), Stream, Policy);
  Out["declaration"] = jsonText(Declaration + ";");
  Out["assignments"] = std::move(Assignments);
  Out["can_be_local"] = false;
}

/// Whether the cell was given a number in place of a bound of `V`: see Parse/RunTimeArrays.h.
bool hasRunTimeBound(const VarDecl *V) {
  const SourceManager &SM = V->getASTContext().getSourceManager();
  for (TypeLoc Part = V->getTypeSourceInfo()->getTypeLoc(); Part; Part = Part.getNextTypeLoc())
    if (auto Array = Part.getAs<ArrayTypeLoc>(); Array && Array.getSizeExpr())
      if (SM.isWrittenInScratchSpace(SM.getSpellingLoc(Array.getSizeExpr()->getBeginLoc())))
        return true;
  return false;
}

void addVariableFacts(json::Object &Out, const Item &I) {
  constexpr int64_t LargeForAStack = 1 << 16;
  bool CanBeLocal = !I.Decls.empty(), NeedsStatic = false, RunsCode = false;
  for (const Decl *D : I.Decls) {
    const auto *Variable = dyn_cast<VarDecl>(D);
    if (!Variable || !Variable->isThisDeclarationADefinition()) {
      CanBeLocal = false;
      continue;
    }
    const ASTContext &Ctx = Variable->getASTContext();
    CanBeLocal &= Variable->getDeclContext()->isTranslationUnit() && !Variable->isInline() &&
                  !Variable->isConstexpr() && !Variable->hasExternalStorage() &&
                  !isa<VarTemplateSpecializationDecl>(Variable);
    // In a function, only C++ takes `thread_local` for `static` too.
    CanBeLocal &= !Variable->getTLSKind() || Ctx.getLangOpts().CPlusPlus;
    const auto *Construction = dyn_cast_or_null<CXXConstructExpr>(Variable->getInit());
    const bool IsZeroed =
        !Variable->hasInit() || (Construction && Construction->getNumArgs() == 0 &&
                                 Construction->getConstructor()->isTrivial());
    NeedsStatic |=
        Variable->getStorageClass() == SC_None && Variable->getTLSKind() == VarDecl::TLS_None &&
        Variable->getTypeSourceInfo() && !hasRunTimeBound(Variable) &&
        (IsZeroed || Ctx.getTypeSizeInChars(Variable->getType()).getQuantity() > LargeForAStack);
    RunsCode |= Variable->hasInit() && (!Variable->hasConstantInitialization() || isAssigned(D));
  }
  Out["can_be_local"] = CanBeLocal;
  Out["needs_static"] = NeedsStatic;
  Out["runs_code"] = RunsCode;
}

/// `Text`, which is `I` from the offset `Begin`, less the bodies that were replaced outside it.
std::string withoutOverridden(Frontend &F, const Item &I, std::string Text, unsigned Begin) {
  const SourceManager &SM = F.sema().getSourceManager();
  auto Offset = [&](SourceLocation Loc) { return SM.getFileOffset(Loc) - Begin; };
  SmallVector<std::pair<size_t, size_t>> Cuts;
  for (Decl *D : I.Decls)
    forEachFunctionIn(D, [&](NamedDecl *Function) {
      const Stmt *Body = F.redefinitions().overriddenBody(Function);
      if (!Body || Body->getBeginLoc().isMacroID() || Body->getEndLoc().isMacroID())
        return;
      size_t From = Offset(Body->getBeginLoc());
      if (auto *Constructor = dyn_cast<CXXConstructorDecl>(Function->getAsFunction()))
        for (const CXXCtorInitializer *Initialiser : Constructor->inits())
          if (Initialiser->isWritten() && Initialiser->getSourceOrder() == 0)
            From = Text.rfind(':', Offset(SM.getExpansionLoc(Initialiser->getSourceLocation())));
      Cuts.emplace_back(StringRef(Text).take_front(From).rtrim(' ').size(),
                        Offset(Body->getEndLoc()) + 1);
    });
  for (auto [From, To] : llvm::reverse(Cuts))
    Text.replace(From, To - From, ";");
  return Text;
}

/// Gives nothing for an item that is in a header. `Previous` is where the last item ended.
std::optional<json::Object> describe(Frontend &F, const Item &I, SourceLocation &Previous) {
  const SourceManager &SM = F.sema().getSourceManager();
  const auto [File, Begin] = SM.getDecomposedExpansionLoc(I.Range.getBegin());
  const StringRef Cell = F.catalog().cellName(I.Cell);
  if (File.isInvalid() || SM.getBufferName(SM.getLocForStartOfFile(File)) != Cell)
    return std::nullopt;
  const StringRef Code = SM.getBufferData(File);
  const unsigned Above = SM.getFileID(Previous) == File ? SM.getFileOffset(Previous) : 0;
  Previous = SM.getExpansionRange(I.Range.getEnd()).getEnd();
  Previous =
      Previous.getLocWithOffset(Lexer::MeasureTokenLength(Previous, SM, F.sema().getLangOpts()));
  const StringRef Text = Code.slice(Begin, SM.getFileOffset(Previous));
  json::Object Out{{"cell", jsonText(Cell)},
                   {"origin", jsonText(F.catalog().cellOrigin(I.LastSeen))},
                   {"last_run", I.LastSeen},
                   {"above", jsonText(Code.slice(Above, Begin))},
                   {"text", jsonText(withoutOverridden(F, I, Text.str(), Begin))},
                   {"scopes", scopesOf(I.Context)},
                   {"names", namesOf(I)},
                   {"is_statement", I.IsStatement},
                   {"is_superseded", I.Superseded}};
  if (const Stmt *Body = I.IsStatement ? I.Decls.front()->getBody() : nullptr)
    Out["is_expression"] = llvm::any_of(Body->children(), llvm::IsaPred<Expr>);
  addVariableFacts(Out, I);
  if (llvm::any_of(I.Decls, isAssigned))
    addAssignments(Out, I);
  const FunctionDecl *Function = I.Decls.empty() ? nullptr : I.Decls.front()->getAsFunction();
  if (Function && !I.IsStatement && Function->doesThisDeclarationHaveABody() && Function->getBody())
    Out["head"] = jsonText(Code.slice(
        Begin, SM.getFileOffset(SM.getExpansionLoc(Function->getBody()->getBeginLoc()))));
  return Out;
}

} // namespace

json::Value listOrigins(Frontend &F, const json::Object &) {
  json::Array Origins;
  for (unsigned Cell = 0; F.catalog().hasBegun() && Cell <= F.catalog().cell(); ++Cell)
    Origins.push_back(jsonText(F.catalog().cellOrigin(Cell)));
  return Origins;
}

json::Value listItems(Frontend &F, const json::Object &) {
  llvm::DenseMap<const Item *, unsigned> Indexes;
  json::Array Items;
  SourceLocation Previous;
  for (const Item &I : F.catalog().items()) {
    std::optional<json::Object> Out = describe(F, I, Previous);
    if (!Out)
      continue;
    VariableFinder Finder(F.catalog());
    for (Decl *D : I.Decls)
      Finder.TraverseDecl(D);
    auto IndexesOf = [&](const auto &Used) {
      json::Array Known;
      for (const Item *Each : Used)
        if (auto Index = Indexes.find(Each); Index != Indexes.end())
          Known.push_back(Index->second);
      return Known;
    };
    (*Out)["variables"] = IndexesOf(Finder.Found);
    (*Out)["uncaptured"] = IndexesOf(Finder.Uncaptured);
    Indexes[&I] = Items.size();
    Items.push_back(std::move(*Out));
  }
  return Items;
}

} // namespace livecxx
