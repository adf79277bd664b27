// Describes declarations and macros, for Shift-Tab, `?` and `%whos`.

#include "Basic/JSON.h"
#include "CodeGen/Emitter.h"
#include "Query/Comments.h"
#include "Query/Complete.h"
#include "Query/TypeNamePrinter.h"

#include "clang/Tooling/Inclusions/StandardLibrary.h"
#include "llvm/Analysis/ConstantFolding.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

PrintingPolicy policyFor(const ASTContext &Ctx) {
  PrintingPolicy Policy(Ctx.getLangOpts());
  Policy.TerseOutput = true;
  Policy.PolishForDeclaration = true;
  Policy.CleanUglifiedParameters = true;
  Policy.SuppressUnwrittenScope = true;
  Policy.AnonymousTagLocations = false;
  Policy.SuppressInlineNamespace =
      llvm::to_underlying(PrintingPolicy::SuppressInlineNamespaceMode::All);
  return Policy;
}

std::string sourceText(const ASTContext &Ctx, SourceRange Range) {
  const SourceManager &SM = Ctx.getSourceManager();
  return jsonText(Lexer::getSourceText(SM.getExpansionRange(Range), SM, Ctx.getLangOpts()));
}

void addLocation(json::Object &Out, const SourceManager &SM, SourceLocation Loc) {
  if (PresumedLoc Presumed = SM.getPresumedLoc(Loc); Presumed.isValid()) {
    Out["file"] = jsonText(Presumed.getFilename());
    Out["line"] = Presumed.getLine();
  }
}

void addHeaders(json::Object &Out, std::optional<tooling::stdlib::Symbol> Symbol) {
  if (std::optional<tooling::stdlib::Header> Header = Symbol ? Symbol->header() : std::nullopt)
    Out["header"] = Header->name();
}

/// `std::vector::size`, with no template arguments or inline namespaces.
std::string qualifiedName(const NamedDecl *D) {
  std::string Name = D->getNameAsString();
  for (const DeclContext *DC = D->getDeclContext(); !DC->isFunctionOrMethod();) {
    const auto *Scope = dyn_cast<NamedDecl>(DC);
    if (Scope && Scope->getIdentifier() && !DC->isInlineNamespace() && !DC->isTransparentContext())
      Name = Scope->getNameAsString() + "::" + Name;
    if (!(DC = DC->getParent()))
      break;
  }
  return Name;
}

/// The declaration of `D` that says most: the one with the body, or the newest.
const NamedDecl *fullest(const NamedDecl *D) {
  const NamedDecl *Definition = nullptr;
  if (const auto *Function = dyn_cast<FunctionDecl>(D))
    // A member of a template's instance has no default arguments until a call needs them.
    Definition =
        isInUserCode(D) ? Function->getDefinition() : Function->getInstantiatedFromMemberFunction();
  else if (const auto *Tag = dyn_cast<TagDecl>(D))
    Definition = Tag->getDefinition();
  else if (const auto *Template = dyn_cast<ClassTemplateDecl>(D))
    if (const CXXRecordDecl *Class = Template->getTemplatedDecl()->getDefinition())
      Definition = Class->getDescribedClassTemplate();
  return Definition ? Definition : D;
}

/// The bytes that `G` starts with, in hexadecimal and less trailing zeros; none if it has
/// addresses.
std::optional<std::string> imageOf(llvm::GlobalVariable &G) {
  if (G.getInitializer()->isNullValue())
    return "";
  G.setConstant(true); // LLVM reads no other, and this fork is thrown away.
  const llvm::Constant *Bytes = llvm::ReadByteArrayFromGlobal(&G, /*Offset=*/0);
  if (!Bytes)
    return std::nullopt;
  const auto *Array = dyn_cast<llvm::ConstantDataArray>(Bytes);
  return Array ? llvm::toHex(Array->getRawDataValues()) : "";
}

/// Whether only code can find `D`, and would run none of the user's to do so.
bool hasComputedAddress(const ValueDecl *D) {
  if (!D->getDeclContext()->getRedeclContext()->isFileContext() || D->isTemplated())
    return false;
  const auto *V = dyn_cast<VarDecl>(D);
  return V ? V->getTLSKind() && (!V->hasInit() || V->hasConstantInitialization() ||
                                 V->getTLSKind() == VarDecl::TLS_Static)
           : isa<BindingDecl>(D);
}

void addValue(json::Object &Out, Frontend &F, const ValueDecl *D) {
  ASTContext &Ctx = D->getASTContext();
  Out["type"] = jsonText(spellType(Ctx, D->getType()));
  if (const auto *Enumerator = dyn_cast<EnumConstantDecl>(D))
    Out["constant"] = toString(Enumerator->getInitVal(), 10);
  if (isInUserCode(D) && hasComputedAddress(D)) {
    Out["type_id"] = reinterpret_cast<uintptr_t>(D->getType().getAsOpaquePtr());
    Out["has_computed_address"] = true;
  }
  const auto *Variable = dyn_cast<VarDecl>(D);
  if (!Variable || !Variable->hasGlobalStorage() || Variable->isTemplated())
    return;
  if (Variable->isUsableInConstantExpressions(Ctx) && Variable->getType()->isArithmeticType())
    if (const APValue *Value = Variable->getInitializingDeclaration()->evaluateValue())
      Out["constant"] = Value->getAsString(Ctx, Variable->getType());
  // One that the probe itself declares does not exist yet, though an older one may have its symbol.
  if (!isInUserCode(D) || Variable->getTLSKind() != VarDecl::TLS_None ||
      Out.getString("file") == F.Probe.Name)
    return;
  const Symbol *Stored = F.store().find(F.emitter().symbolOf(Variable));
  auto *Global = Stored ? dyn_cast_or_null<llvm::GlobalVariable>(Stored->Definition) : nullptr;
  if (!Global || !Global->hasInitializer())
    return;
  Out["type_id"] = reinterpret_cast<uintptr_t>(Variable->getType().getAsOpaquePtr());
  // A variable is linked when code first reaches it. Until then it has its initial value.
  if (Stored->Linked != Symbol::Tier::None)
    Out["symbol"] = Stored->LinkName;
  else if (std::optional<std::string> Image = imageOf(*Global))
    Out["image"] = *Image;
  else if (const Expr *Init = Variable->getAnyInitializer();
           Init && Variable->getInitStyle() == VarDecl::CInit)
    Out["constant"] = (Variable->getType()->isReferenceType() ? "refers to " : "") +
                      sourceText(Ctx, Init->IgnoreUnlessSpelledInSource()->getSourceRange());
}

json::Object describe(Frontend &F, const NamedDecl *D) {
  D = fullest(D);
  const ASTContext &Ctx = D->getASTContext();
  const SourceManager &SM = Ctx.getSourceManager();
  json::Object Out{{"name", qualifiedName(D)}, {"kind", kindOf(D)}};
  if (const auto *Tag = dyn_cast<TagDecl>(D); Tag && !Ctx.getLangOpts().CPlusPlus)
    Out["kind"] = Tag->getKindName();
  if (isInUserCode(D) || !isa<NamespaceDecl>(D))
    addLocation(Out, SM, D->getLocation());

  PrintingPolicy Policy = policyFor(Ctx);
  Policy.SuppressInitializers = isa<VarDecl>(D) && !isa<ParmVarDecl>(D);
  std::string Declaration;
  llvm::raw_string_ostream Stream(Declaration);
  D->print(Stream, Policy);
  StringRef Printed = Declaration;
  if (!Printed.consume_back(" {}"))
    Printed.consume_back(" {\n}");
  Out["declaration"] = jsonText(Printed);

  if (isInUserCode(D) && !isa<NamespaceDecl>(D))
    Out["source"] = sourceText(Ctx, D->getSourceRange());
  else
    addHeaders(Out, tooling::stdlib::Recognizer()(D));
  if (const auto *Value = dyn_cast<ValueDecl>(D))
    addValue(Out, F, Value);
  else if (const auto *Alias = dyn_cast<TypedefNameDecl>(D))
    Out["type"] = jsonText(spellType(D->getASTContext(), Alias->getUnderlyingType()));
  return Out;
}

json::Object describe(Frontend &F, const IdentifierInfo *Name, const MacroInfo *Macro) {
  const ASTContext &Ctx = F.sema().getASTContext();
  const SourceLocation Begin = Macro->getDefinitionLoc();
  const std::string Text = sourceText(Ctx, {Begin, Macro->getDefinitionEndLoc()});
  json::Object Out{{"name", Name->getName()},
                   {"kind", "macro"},
                   {"declaration", "#define " + (Text.empty() ? Name->getName().str() : Text)}};
  addLocation(Out, Ctx.getSourceManager(), Begin);
  if (!F.catalog().macroNamed(Name))
    addHeaders(Out, tooling::stdlib::Symbol::named("", Name->getName()));
  return Out;
}

json::Object describeWithComment(Frontend &F, const NamedDecl *D) {
  json::Object Out = describe(F, D);
  Out["comment"] = jsonText(commentOn(fullest(D)));
  return Out;
}

/// The constructors or the call operators that `D(` may mean.
SmallVector<const NamedDecl *> calledThrough(Frontend &F, const NamedDecl *D) {
  Sema &S = F.sema();
  QualType T;
  if (const auto *Template = dyn_cast<ClassTemplateDecl>(D))
    D = Template->getTemplatedDecl();
  if (const auto *Type = dyn_cast<TypeDecl>(D))
    T = S.Context.getTypeDeclType(Type);
  else if (const auto *Object = dyn_cast<ValueDecl>(D))
    T = Object->getType().getNonReferenceType();
  const CXXRecordDecl *Class = T.isNull() ? nullptr : T->getAsCXXRecordDecl();
  if (!Class || (!T->isDependentType() && !S.isCompleteType(D->getLocation(), T)) ||
      !(Class = Class->getDefinition()))
    return {};
  DeclarationNameTable &Names = S.Context.DeclarationNames;
  DeclarationName Name = Names.getCXXOperatorName(OO_Call);
  // An object that cannot be called is being declared, as in `T x(`.
  if (isa<TypeDecl>(D) || Class->lookup(Name).empty())
    Name = Names.getCXXConstructorName(S.Context.getCanonicalTagType(Class));
  SmallVector<const NamedDecl *> Found;
  for (const NamedDecl *Member : Class->lookup(Name))
    if (const FunctionDecl *Function = Member->getAsFunction();
        Function && Member->getAccess() == AS_public && !Function->isImplicit() &&
        !Function->isDeleted())
      Found.push_back(Member);
  return Found;
}

/// What `Name` means in a scope such as `std::vector::`, which lacks its template arguments.
DeclContext::lookup_result lookUpInPattern(Sema &S, StringRef Scope, StringRef Name) {
  const DeclContext *DC = S.Context.getTranslationUnitDecl();
  for (StringRef Part : llvm::split(Scope.rtrim(':'), "::")) {
    const auto Found = DC->lookup(S.PP.getIdentifierInfo(Part));
    const NamedDecl *D = Found.empty() ? nullptr : Found.front();
    if (const auto *Template = dyn_cast_or_null<ClassTemplateDecl>(D))
      D = Template->getTemplatedDecl();
    if (!isa_and_nonnull<NamespaceDecl, RecordDecl>(D))
      return {};
    DC = cast<DeclContext>(D);
  }
  return DC->lookup(S.PP.getIdentifierInfo(Name));
}

void sortAsWritten(const SourceManager &SM, MutableArrayRef<const NamedDecl *> Declarations) {
  llvm::stable_sort(Declarations, [&](const NamedDecl *A, const NamedDecl *B) {
    return SM.getFileOffset(SM.getFileLoc(A->getLocation())) <
           SM.getFileOffset(SM.getFileLoc(B->getLocation()));
  });
}

} // namespace

json::Value inspect(Frontend &F, const json::Object &Request) {
  std::vector<const NamedDecl *> Found;
  json::Array Answer;
  auto Add = [&](CodeCompletionResult &R, const CodeCompletionString &) {
    if (R.Kind == CodeCompletionResult::RK_Declaration)
      Found.push_back(R.Declaration);
    else if (R.Kind == CodeCompletionResult::RK_Macro)
      Answer.push_back(describe(F, R.Macro, R.MacroDefInfo));
  };
  const StringRef Name = Request.getString("name").value_or("");
  forEachCandidate(F, Request, Name, /*Exact=*/true, Add);
  if (StringRef Code = Request.getString("code").value_or("");
      Found.empty() && Code.ends_with("::"))
    llvm::append_range(Found, lookUpInPattern(F.sema(), Code, Name));

  // The user's names win over a library's.
  auto IsLibrarys = [](const NamedDecl *D) { return !isInUserCode(D); };
  if (!llvm::all_of(Found, IsLibrarys))
    llvm::erase_if(Found, IsLibrarys);
  if (Found.size() == 1 && Request.getBoolean("is_called").value_or(false)) {
    llvm::append_range(Found, calledThrough(F, Found.front()));
    sortAsWritten(F.sema().SourceMgr, MutableArrayRef(Found).drop_front());
  } else {
    sortAsWritten(F.sema().SourceMgr, Found);
  }
  for (const NamedDecl *D : Found)
    Answer.push_back(describeWithComment(F, D));
  return Answer;
}

json::Value listEntities(Frontend &F, const json::Object &) {
  json::Array Answer;
  for (const Entity &E : F.catalog().entities()) {
    if (!E.Live || (E.Decl && isHelper(E.Decl)))
      continue;
    if (!E.Decl) {
      if (!E.Macro->isUsedForHeaderGuard() && F.sema().PP.isMacroDefined(E.MacroName))
        Answer.push_back(describe(F, E.MacroName, E.Macro));
    } else if (!E.Decl->isImplicit() && !E.Decl->isCXXClassMember() && E.Decl->getDeclName() &&
               !isa<UsingDirectiveDecl, BaseUsingDecl, CXXDeductionGuideDecl>(E.Decl)) {
      Answer.push_back(describe(F, E.Decl));
    }
  }
  return Answer;
}

json::Value isDeclared(Frontend &F, const json::Object &Request) {
  const IdentifierInfo *Name =
      F.sema().getPreprocessor().getIdentifierInfo(Request.getString("name").value_or(""));
  const Entity *Macro = F.catalog().macroNamed(Name);
  return (Macro && Macro->Live) || !F.catalog().named(Name).empty();
}

} // namespace livecxx
