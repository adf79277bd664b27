#include "Query/Printers.h"

#include "Basic/DeclTraits.h"
#include "Interpreter/PrinterTracker.h"

#include "clang/Sema/EnterExpressionEvaluationContext.h"
#include "clang/Sema/Overload.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

class PrinterSearch {
public:
  PrinterSearch(Sema &S, QualType T)
      : S(S), Ctx(S.Context), T(T), Loc(T->getAsTagDecl()->getLocation()),
        Object(Loc, T, VK_LValue) {}

  const Decl *mimeBundle() { return resolve(named("mime_bundle_repr"), {&Object}, true); }

  const Decl *streamOperator(bool UsersOnly) {
    auto *Ostream = inStd<TypedefNameDecl>("ostream");
    if (!Ostream)
      return nullptr;
    OpaqueValueExpr Stream(Loc, Ostream->getUnderlyingType(), VK_LValue);
    DeclarationName Name = Ctx.DeclarationNames.getCXXOperatorName(OO_LessLess);
    return resolve(Name, {&Stream, &Object}, UsersOnly);
  }

  /// The specialization of `std::formatter` that a user wrote for the type.
  const Decl *formatter() {
    auto *Template = inStd<ClassTemplateDecl>("formatter");
    if (!Template)
      return nullptr;
    TemplateArgumentListInfo Args(Loc, Loc);
    Args.addArgument(S.getTrivialTemplateArgumentLoc(TemplateArgument(T), {}, Loc));
    QualType Formatter = S.CheckTemplateIdType(ElaboratedTypeKeyword::None, TemplateName(Template),
                                               Loc, Args, nullptr, false);
    if (Formatter.isNull() || !S.isCompleteType(Loc, Formatter))
      return nullptr;
    const CXXRecordDecl *Found = Formatter->getAsCXXRecordDecl();
    if (const CXXRecordDecl *Pattern = Found->getTemplateInstantiationPattern())
      Found = Pattern;
    return isInLibraryHeader(Found, Template) ? nullptr : Found;
  }

  bool isMatrix() {
    return hasMember(named("rows")) && hasMember(named("cols")) &&
           hasMember(Ctx.DeclarationNames.getCXXOperatorName(OO_Call));
  }

  bool isRange() {
    if (hasMember(named("begin")) && hasMember(named("end")))
      return true;
    // What arithmetic on a std::valarray gives has only `size` and `[]`.
    if (const TagDecl *Tag = T->getAsTagDecl();
        Tag->isInStdNamespace() && Tag->getName() == "_Expr")
      return true;
    return resolve(named("begin"), {&Object}, true) && resolve(named("end"), {&Object}, true);
  }

private:
  DeclarationName named(StringRef Name) { return &Ctx.Idents.get(Name); }

  template <class DeclT> DeclT *inStd(StringRef Name) {
    NamespaceDecl *Std = S.getStdNamespace();
    return Std ? Std->lookup(named(Name)).template find_first<DeclT>() : nullptr;
  }

  /// Users specialize library templates inside `namespace std`, so only the file tells them apart.
  bool isInLibraryHeader(const Decl *D, const Decl *Sibling) {
    auto FileOf = [&](const Decl *Of) {
      const SourceManager &SM = Ctx.getSourceManager();
      return SM.getFilename(SM.getExpansionLoc(Of->getLocation()));
    };
    StringRef Folder = FileOf(Sibling).rsplit('/').first;
    Folder.consume_back("/bits");
    return FileOf(D).starts_with(Folder);
  }

  /// Whether it has a public function of that name that gives something.
  bool hasMember(DeclarationName Name) {
    CXXRecordDecl *Record = T->getAsCXXRecordDecl();
    if (!Record)
      return false;
    LookupResult Found(S, Name, Loc, Sema::LookupMemberName);
    Found.suppressDiagnostics();
    S.LookupQualifiedName(Found, Record);
    return llvm::any_of(Found.asUnresolvedSet().pairs(), [](DeclAccessPair Member) {
      const FunctionDecl *Function = Member->getUnderlyingDecl()->getAsFunction();
      return Member.getAccess() == AS_public && Function &&
             !Function->getReturnType()->isVoidType();
    });
  }

  /// The function that a call at the top level would choose. The object undergoes no user-defined
  /// conversion: a printer of a class that can be made from a string does not print strings.
  const Decl *resolve(DeclarationName Name, ArrayRef<Expr *> Args, bool UsersOnly) {
    Sema::AssociatedNamespaceSet Namespaces;
    Sema::AssociatedClassSet Classes;
    S.FindAssociatedClassesAndNamespaces(Loc, Args.back(), Namespaces, Classes);
    Namespaces.insert(Ctx.getTranslationUnitDecl());

    OverloadCandidateSet Candidates(Loc, OverloadCandidateSet::CSK_Normal);
    for (DeclContext *Namespace : Namespaces) {
      if (UsersOnly && isLibraryDecl(cast<Decl>(Namespace)))
        continue;
      for (NamedDecl *Found : Namespace->lookup(Name))
        if (!isHidden(Found) && isVisible(Found, Classes))
          addCandidate(Found, Args, Candidates);
    }
    OverloadCandidateSet::iterator Best;
    if (Candidates.BestViableFunction(S, Loc, Best) != OR_Success)
      return nullptr;
    const FunctionDecl *Definition = Best->Function->getDefinition();
    return Definition ? Definition : Best->Function;
  }

  /// A friend that is declared only in its class is found only through that class.
  static bool isVisible(NamedDecl *D, const Sema::AssociatedClassSet &Classes) {
    return llvm::any_of(D->redecls(), [&](Decl *Redecl) {
      auto *Class = dyn_cast<CXXRecordDecl>(Redecl->getLexicalDeclContext());
      return !Class || Classes.contains(Class);
    });
  }

  void addCandidate(NamedDecl *Found, ArrayRef<Expr *> Args, OverloadCandidateSet &Candidates) {
    auto Access = DeclAccessPair::make(Found, AS_none);
    NamedDecl *D = Found->getUnderlyingDecl();
    if (auto *Template = dyn_cast<FunctionTemplateDecl>(D))
      S.AddTemplateOverloadCandidate(Template, Access, nullptr, Args, Candidates,
                                     /*SuppressUserConversions=*/true);
    else if (auto *Function = dyn_cast<FunctionDecl>(D))
      S.AddOverloadCandidate(Function, Access, Args, Candidates, /*SuppressUserConversions=*/true);
  }

  Sema &S;
  ASTContext &Ctx;
  QualType T;
  SourceLocation Loc;
  OpaqueValueExpr Object;
};

} // namespace

bool isLibraryDecl(const Decl *D) {
  const NamespaceDecl *Outermost = dyn_cast<NamespaceDecl>(D);
  for (const DeclContext *DC = D->getDeclContext(); DC; DC = DC->getParent())
    if (const auto *Namespace = dyn_cast<NamespaceDecl>(DC))
      Outermost = Namespace;
  return Outermost && (Outermost->getName() == "std" || Outermost->getName() == "__gnu_cxx");
}

json::Array findPrinters(Sema &S, const PrinterTracker &Tracker, QualType T, bool UsersOnly) {
  EnterExpressionEvaluationContext Unevaluated(S, Sema::ExpressionEvaluationContext::Unevaluated);
  PrinterSearch Search(S, T);
  json::Array Printers;
  auto Add = [&](StringRef Form, const Decl *Origin) {
    if (Origin)
      Printers.push_back(
          json::Object{{"form", Form}, {"origin", Origin->getLocation().getRawEncoding()}});
  };
  const TagDecl *Tag = T->getAsTagDecl();
  Add("mime", Search.mimeBundle());
  if (!UsersOnly && Search.isMatrix())
    Add("matrix", Tag);
  Add("stream", Search.streamOperator(UsersOnly));
  // Matching the library's own specializations takes longer than all the rest of a description.
  if (Tracker.hasFormatters() && !isLibraryDecl(Tag))
    Add("format", Search.formatter());
  if (!UsersOnly && Search.isRange())
    Add("range", Tag);
  return Printers;
}

} // namespace livecxx
