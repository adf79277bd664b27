#include "Lex/HeaderContext.h"

#include "Basic/DeclTraits.h"
#include "Basic/Internals.h"
#include "Basic/JSON.h"

#include "clang/AST/DeclContextInternals.h"

using namespace clang;

namespace livecxx {
namespace {

constexpr StringRef InStd = "std::";
/// A translation unit has one anonymous namespace, and a precompiled header would bring another.
constexpr StringRef Anonymous = "(anonymous)";

bool isParsed(const Decl *D) { return !D->getCanonicalDecl()->isFromASTFile(); }

bool involvesParsedType(ArrayRef<TemplateArgument> Arguments, const DeclContext *Home = nullptr);

/// Whether `T` names a class, enum or template that no precompiled header can know, and that is a
/// member of `Home` if that is given.
bool involvesParsedType(QualType T, const DeclContext *Home = nullptr) {
  auto Counts = [&](const Decl *D) {
    const DeclContext *Scope = D->getDeclContext()->getRedeclContext();
    return isParsed(D) && Scope->isFileContext() &&
           (!Home || Home->InEnclosingNamespaceSetOf(Scope));
  };
  const Type *Plain = T.getNonReferenceType()
                          ->getPointeeOrArrayElementType()
                          ->getCanonicalTypeInternal()
                          .getTypePtr();
  if (auto *Dependent = dyn_cast<TemplateSpecializationType>(Plain)) {
    const TemplateDecl *Template = Dependent->getTemplateName().getAsTemplateDecl();
    return isa_and_nonnull<ClassTemplateDecl>(Template) &&
           (Counts(Template) || involvesParsedType(Dependent->template_arguments(), Home));
  }
  const TagDecl *Tag = Plain->getAsTagDecl();
  if (auto *Instance = dyn_cast_or_null<ClassTemplateSpecializationDecl>(Tag))
    return Counts(Instance->getSpecializedTemplate()) ||
           involvesParsedType(Instance->getTemplateArgs().asArray(), Home);
  return Tag && Counts(Tag);
}

bool involvesParsedType(ArrayRef<TemplateArgument> Arguments, const DeclContext *Home) {
  for (const TemplateArgument &Each : Arguments)
    if ((Each.getKind() == TemplateArgument::Pack &&
         involvesParsedType(Each.pack_elements(), Home)) ||
        (Each.getKind() == TemplateArgument::Type && involvesParsedType(Each.getAsType(), Home)))
      return true;
  return false;
}

/// Whether `D`, a specialisation or a member of one, can serve only types that were parsed.
bool specialisesForParsedTypes(const Decl *D) {
  if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
    return isParsed(Class->getSpecializedTemplate()) ||
           involvesParsedType(Class->getTemplateArgs().asArray());
  if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
    return isParsed(Variable->getSpecializedTemplate()) ||
           involvesParsedType(Variable->getTemplateArgs().asArray());
  if (auto *F = dyn_cast<FunctionDecl>(D); F && F->getPrimaryTemplate())
    if (involvesParsedType(F->getTemplateSpecializationArgs()->asArray()) ||
        (!F->isCXXClassMember() && isParsed(F->getPrimaryTemplate())))
      return true;
  auto *Outer = dyn_cast<CXXRecordDecl>(D->getDeclContext());
  return Outer && (isa<ClassTemplateSpecializationDecl>(Outer) || Outer->isCXXClassMember()
                       ? specialisesForParsedTypes(Outer)
                       : isParsed(Outer));
}

/// Whether `D` is a library's operator for one of its own types, as `<valarray>` has. A template
/// finds it through its arguments, whichever of the two came first.
bool isFoundByArguments(const NamedDecl *D) {
  const FunctionDecl *F = D->getAsFunction();
  return F && F->isOverloadedOperator() && !isInUserCode(D) &&
         llvm::any_of(F->parameters(), [&](const ParmVarDecl *P) {
           return involvesParsedType(P->getType(), D->getDeclContext()->getRedeclContext());
         });
}

class NameCollector {
public:
  void addMembers(const DeclContext *DC, StringRef Prefix) {
    for (const Decl *D : DC->noload_decls())
      if (!D->isFromASTFile() && !D->isImplicit())
        add(D, Prefix);
  }

  VisibleNames Found;

private:
  void add(const Decl *D, StringRef Prefix) {
    if (auto *Directive = dyn_cast<UsingDirectiveDecl>(D))
      return addDirective(Directive->getNominatedNamespace(), Prefix);
    auto *Namespace = dyn_cast<NamespaceDecl>(D);
    if (Namespace && Prefix.empty() && Namespace->isStdNamespace())
      return addMembers(Namespace, InStd);
    if (auto *DC = dyn_cast<DeclContext>(D);
        DC && (DC->isTransparentContext() || DC->isInlineNamespace()))
      addMembers(DC, Prefix);
    if (Namespace && Namespace->isAnonymousNamespace()) {
      Found.Names.insert((Prefix + Anonymous).str());
      return addMembers(Namespace, Prefix);
    }
    if (auto *Bindings = dyn_cast<DecompositionDecl>(D))
      for (const BindingDecl *Each : Bindings->bindings())
        addName(Each, Prefix);
    if (isSpecialisation(D) || D->isOutOfLine())
      addExtension(D);
    else if (auto *Named = dyn_cast<NamedDecl>(D); Named && !isFoundByArguments(Named))
      addName(Named, Prefix);
  }

  /// `D` has no name of its own, and adds to something that has.
  void addExtension(const Decl *D) {
    if (auto *Instance = dyn_cast<VarTemplateSpecializationDecl>(D);
        Instance && !Instance->isExplicitInstantiationOrSpecialization())
      return;
    if (isSpecialisation(D) || D->getDeclContext()->isRecord() ? !specialisesForParsedTypes(D)
                                                               : !isParsed(D))
      Found.Names.emplace(VisibleNames::Extension);
  }

  void addName(const NamedDecl *D, StringRef Prefix) {
    if (D->getDeclName())
      Found.Names.insert(Prefix.str() + D->getNameAsString());
  }

  void addDirective(const NamespaceDecl *Nominated, StringRef Prefix) {
    if (!isInUserCode(Nominated->getFirstDecl()))
      Found.Directives.insert(Prefix.str() + Nominated->getQualifiedNameAsString());
    else if (Opened.insert(Nominated->getFirstDecl()).second)
      for (const NamespaceDecl *Part : Nominated->redecls())
        addMembers(Part, Prefix);
  }

  llvm::SmallPtrSet<const NamespaceDecl *, 4> Opened;
};

/// Finds where a name may be found nowhere with no error, and a declaration of it would count: in a
/// call that leaves it to its arguments, and in `struct Name`.
struct OpenUses : DynamicRecursiveASTVisitor {
  bool VisitUnresolvedLookupExpr(UnresolvedLookupExpr *E) override {
    Names.insert(E->getName());
    return true;
  }
  bool VisitCallExpr(CallExpr *E) override {
    if (auto *Callee = dyn_cast<DeclRefExpr>(E->getCallee()->IgnoreImplicit());
        Callee && !Callee->hasQualifier() && isa<FunctionDecl>(Callee->getDecl()))
      Names.insert(Callee->getDecl()->getDeclName());
    return true;
  }
  bool VisitTagTypeLoc(TagTypeLoc Loc) override {
    if (Loc.getElaboratedKeywordLoc().isValid())
      Names.insert(Loc.getDecl()->getDeclName());
    return true;
  }

  llvm::DenseSet<DeclarationName> Names;
};

} // namespace

std::string spellMacro(const Preprocessor &PP, const IdentifierInfo &Name, const MacroInfo *Macro) {
  if (!Macro)
    return "";
  std::string Text = Name.getName().str();
  if (Macro->isFunctionLike()) {
    SmallVector<StringRef> Parameters(
        llvm::map_range(Macro->params(), std::mem_fn(&IdentifierInfo::getName)));
    if (Macro->isC99Varargs())
      Parameters.back() = "";
    Text += "(" + llvm::join(Parameters, ",") + (Macro->isVariadic() ? "...)" : ")");
  }
  for (const Token &T : Macro->tokens()) {
    if (T.hasLeadingSpace() || &T == Macro->tokens_begin())
      Text += ' ';
    // Spelling a token from its source would load that file from the precompiled header.
    const char *Punctuator = tok::getPunctuatorSpelling(T.getKind());
    Text += Punctuator ? Punctuator : PP.getSpelling(T);
  }
  return Text;
}

bool hasPragmaInForce(const Sema &S) {
  return S.AlignPackStack.hasValue() || S.FpPragmaStack.hasValue() || S.VisContext ||
         S.MSStructPragmaOn || !S.PragmaAttributeStack.empty() ||
         S.getOptimizeOffPragmaLocation().isValid() || !S.WeakUndeclaredIdentifiers.empty() ||
         !S.ExtnameUndeclaredIdentifiers.empty() || internals::hasPushedMacros(S.PP);
}

VisibleNames parsedNames(const ASTContext &Context) {
  NameCollector Collector;
  Collector.addMembers(Context.getTranslationUnitDecl(), "");
  return std::move(Collector.Found);
}

std::set<std::string> usersDirectives(const ASTContext &Context) {
  std::set<std::string> Nominated;
  for (const UsingDirectiveDecl *Each : Context.getTranslationUnitDecl()->using_directives())
    if (const NamespaceDecl *Target = Each->getNominatedNamespace();
        isInUserCode(Each) && !isInUserCode(Target->getFirstDecl()))
      Nominated.insert(jsonText(Target->getQualifiedNameAsString()));
  return Nominated;
}

std::set<std::string> namesLookedUp(Sema &S) {
  std::set<std::string> Names = parsedNames(S.Context).Names;
  Names.emplace(VisibleNames::Extension);
  OpenUses Open;
  for (Decl *D : llvm::to_vector(S.Context.getTranslationUnitDecl()->noload_decls()))
    if (!D->isFromASTFile())
      Open.TraverseDecl(D);
  // A context that has a part in a precompiled header keeps an entry even for a name that it lacks.
  // Most of those are of parameters and variables, which would only hide a global.
  auto AddKeys = [&](const DeclContext *DC, StringRef Prefix) {
    if (const StoredDeclsMap *Table = DC ? DC->getPrimaryContext()->getLookupPtr() : nullptr)
      for (const auto &[Name, Found] : *Table)
        if (!Found.isNull() || !Name.isIdentifier() || Open.Names.contains(Name))
          Names.insert(Prefix.str() + Name.getAsString());
  };
  AddKeys(S.Context.getTranslationUnitDecl(), "");
  AddKeys(S.getStdNamespace(), InStd);
  return Names;
}

} // namespace livecxx
