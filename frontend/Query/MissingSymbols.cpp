// Tells what the AST knows of the symbols that a link is missing.

#include "Basic/JSON.h"
#include "CodeGen/Emitter.h"
#include "Lex/HeaderLoader.h"
#include "Query/Queries.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {

/// Enough to tell a header's own library from one that has a few of its names.
static constexpr size_t MostSiblings = 400;

/// The function whose definition brings the vtable or type_info `Name` with it.
static const NamedDecl *keyFunctionFor(Frontend &F, StringRef Name) {
  if (!Name.consume_front("_ZTV") && !Name.consume_front("_ZTI") && !Name.consume_front("_ZTT"))
    return nullptr;
  ASTContext &Context = F.sema().getASTContext();
  std::unique_ptr<MangleContext> Mangler(Context.createMangleContext());
  for (const Entity &E : F.catalog().entities()) {
    const auto *Class = dyn_cast_or_null<CXXRecordDecl>(E.Decl);
    if (!Class || !(Class = Class->getDefinition()) || Class->isDependentContext())
      continue;
    std::string TypeInfo;
    llvm::raw_string_ostream Out(TypeInfo);
    Mangler->mangleCXXRTTI(Context.getCanonicalTagType(Class), Out);
    if (StringRef(TypeInfo).drop_front(strlen("_ZTI")) == Name)
      return Context.getCurrentKeyFunction(Class);
  }
  return nullptr;
}

static json::Value userOf(Frontend &F, StringRef Name) {
  const SourceManager &Sources = F.sema().getSourceManager();
  if (const Symbol *Missing = F.store().find(Name))
    for (const Symbol *User : Missing->Users) {
      const Decl *D = User->IsStep ? nullptr : F.emitter().declarationOf(User->Name);
      if (D && !D->isImplicit() && !Sources.isInSystemHeader(D->getLocation()))
        return jsonText(User->Name);
    }
  return nullptr;
}

static FileID fileOf(const Decl *D) {
  const SourceManager &Sources = D->getASTContext().getSourceManager();
  return Sources.getFileID(Sources.getExpansionLoc(D->getLocation()));
}

/// Those of `Context` that could be or hold a function of `Header`. Whatever is in the prelude
/// belongs to the runtime, which needs no telling.
static SmallVector<Decl *> membersToSearch(const DeclContext *Context, FileID Header) {
  const SourceManager &Sources = Context->getParentASTContext().getSourceManager();
  if (!isInLoadedHeader(Sources, Sources.getLocForStartOfFile(Header)))
    return SmallVector<Decl *>(Context->noload_decls());
  SmallVector<Decl *> Members = membersOfKind(Context, [](Decl::Kind Kind) {
    return FunctionDecl::classofKind(Kind) || CXXRecordDecl::classofKind(Kind) ||
           Kind == Decl::Namespace || Kind == Decl::LinkageSpec;
  });
  llvm::erase_if(Members, [&](Decl *D) { return !isInLoadedHeader(Sources, D->getLocation()); });
  return Members;
}

/// Adds the symbols of the functions in `Context` that `Header` leaves to a library.
static void addImports(Frontend &F, const DeclContext *Context, FileID Header, json::Array &Out) {
  for (const Decl *D : membersToSearch(Context, Header)) {
    if (Out.size() >= MostSiblings || D->isTemplated() || D->isInvalidDecl())
      continue;
    if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(D))
      addImports(F, cast<DeclContext>(D), Header, Out);
    const auto *Function = dyn_cast<FunctionDecl>(D);
    if (Function && fileOf(D) == Header && !Function->isDefined() && !Function->isImplicit() &&
        !isa<CXXDeductionGuideDecl>(D))
      Out.push_back(jsonText(F.emitter().symbolOf(variantsOf(Function).front())));
  }
}

static json::Array siblingsOf(Frontend &F, const Decl *D) {
  const DeclContext *Outermost = D->getLexicalDeclContext();
  while (const DeclContext *Parent = Outermost->getLexicalParent())
    Outermost = Parent;
  json::Array Siblings;
  addImports(F, Outermost, fileOf(D), Siblings);
  return Siblings;
}

static json::Array definedAlike(Frontend &F, const NamedDecl *D) {
  json::Array Alike;
  for (const Entity *E : F.catalog().named(D->getDeclName())) {
    if (!isa<FunctionDecl, VarDecl>(E->Decl) || E->Decl->isTemplated())
      continue;
    std::string Name = F.emitter().symbolOf(variantsOf(cast<DeclaratorDecl>(E->Decl)).front());
    if (const Symbol *S = F.store().find(Name); S && !S->isExternal())
      Alike.push_back(jsonText(Name));
  }
  // The members of a class that was replaced are known only by their symbols.
  if (const auto *Class = dyn_cast<CXXRecordDecl>(D->getDeclContext());
      Class && Class->getIdentifier()) {
    std::string Mangled = std::to_string(Class->getName().size()) + Class->getName().str();
    for (const Symbol &S : F.store().symbols())
      if (!S.isExternal() && StringRef(S.Name).contains(Mangled))
        Alike.push_back(jsonText(S.Name));
  }
  return Alike;
}

json::Value describeDeclarations(Frontend &F, const json::Object &Request) {
  json::Object Answer;
  for (const json::Value &Each : *Request.getArray("symbols")) {
    StringRef LinkName = *Each.getAsString();
    StringRef Name = LinkName.split('.').first;
    const auto *D = dyn_cast_or_null<NamedDecl>(F.emitter().declarationOf(Name));
    if (!D && !(D = keyFunctionFor(F, Name)))
      continue;
    PresumedLoc Presumed = F.sema().getSourceManager().getPresumedLoc(D->getLocation());
    if (Presumed.isInvalid())
      continue;
    Answer[LinkName.str()] = json::Object{{"name", jsonText(D->getQualifiedNameAsString())},
                                          {"file", jsonText(Presumed.getFilename())},
                                          {"line", Presumed.getLine()},
                                          {"used_by", userOf(F, Name)},
                                          {"siblings", siblingsOf(F, D)},
                                          {"defined_alike", definedAlike(F, D)}};
  }
  return Answer;
}

} // namespace livecxx
