// What the kernel needs to make sense of the shadow stack: each function's sites and variables.

#include "Basic/JSON.h"
#include "CodeGen/Emitter.h"
#include "Query/Queries.h"

#include "clang/Lex/Lexer.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// An item that a cell repeats is not parsed again, and so keeps the locations of its first cell.
/// The user sees the last, whose comments and line breaks may differ.
class Repeats {
public:
  Repeats(const Catalog &Definitions, const ASTContext &Context)
      : SM(Context.getSourceManager()), Language(Context.getLangOpts()) {
    for (const Item &I : Definitions.items())
      if (I.RepeatedAt.isValid() && !I.Superseded)
        pairTokens(SM.getExpansionRange(I.Range), SM.getExpansionLoc(I.RepeatedAt));
  }

  PresumedLoc first(SourceLocation Loc) const { return SM.getPresumedLoc(SM.getExpansionLoc(Loc)); }
  PresumedLoc last(SourceLocation Loc) const {
    return first(Moved.lookup_or(SM.getExpansionLoc(Loc), Loc));
  }

private:
  void pairTokens(CharSourceRange Old, SourceLocation New) {
    auto Next = [&](SourceLocation &At) {
      std::optional<Token> Found = Lexer::findNextToken(At, SM, Language);
      return Found && Found->isNot(tok::eof) && (At = Found->getLocation()).isValid();
    };
    for (SourceLocation At = Old.getBegin(); At <= Old.getEnd();)
      if (Moved[At] = New; !Next(At) || !Next(New))
        break;
  }

  const SourceManager &SM;
  const LangOptions &Language;
  llvm::DenseMap<SourceLocation, SourceLocation> Moved;
};

/// The namespaces and classes around `D`, each with its `::`.
std::string qualifierOf(const Decl *D, bool WithClasses) {
  std::string Qualifier;
  for (const DeclContext *Scope = D->getDeclContext(); Scope; Scope = Scope->getParent())
    if (auto *Named = dyn_cast<NamedDecl>(Scope);
        Named && Named->getIdentifier() &&
        (Scope->isNamespace() || (WithClasses && Scope->isRecord())))
      Qualifier = (Named->getName() + "::" + Qualifier).str();
  return Qualifier;
}

/// Empty for top-level code.
std::string functionName(const DeclaratorDecl *D) {
  if (isa<VarDecl>(D) || (D->getIdentifier() && D->getName().starts_with(StatementPrefix)))
    return "";
  auto *Method = dyn_cast<CXXMethodDecl>(D);
  if (Method && Method->getParent()->isLambda())
    return "lambda";
  return qualifierOf(D, /*WithClasses=*/true) + D->getNameAsString();
}

uintptr_t idOf(QualType T) {
  return reinterpret_cast<uintptr_t>(T.getCanonicalType().getTypePtr());
}

/// The class whose members `D` sees, through any lambdas; 0 if there is none to derive from.
uintptr_t classOf(const DeclaratorDecl *D) {
  for (const DeclContext *Scope = D->getDeclContext(); Scope; Scope = Scope->getParent())
    if (auto *Class = dyn_cast<CXXRecordDecl>(Scope); Class && !Class->isLambda())
      return Class->isUnion() ? 0 : idOf(D->getASTContext().getCanonicalTagType(Class));
  return 0;
}

/// The types and the constants that only a function's own code can name, the innermost first.
class LocalNames {
public:
  explicit LocalNames(const DeclaratorDecl *D) : Context(D->getASTContext()) {
    for (const DeclContext *Scope = dyn_cast<FunctionDecl>(D); Scope; Scope = Scope->getParent())
      if (auto *F = dyn_cast<FunctionDecl>(Scope)) {
        for (const Decl *Local : F->decls())
          addDeclared(Local);
        if (const FunctionTemplateDecl *Template = F->getPrimaryTemplate())
          addArguments(Template->getTemplateParameters(), *F->getTemplateSpecializationArgs());
      } else if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(Scope)) {
        if (const CXXRecordDecl *Pattern = Class->getTemplateInstantiationPattern())
          addArguments(Pattern->getDescribedTemplateParams(),
                       Class->getTemplateInstantiationArgs());
      }
  }

  json::Array All;

private:
  void add(const NamedDecl *D, QualType T, const llvm::APSInt *Value = nullptr) {
    if (!D->getIdentifier() || T->isVariablyModifiedType() || T->isDependentType())
      return;
    std::string Name = D->getNameAsString();
    if (auto *Tag = dyn_cast<TagDecl>(D); Tag && !Context.getLangOpts().CPlusPlus)
      Name = (Tag->getKindName() + " " + Name).str();
    All.push_back(json::Object{
        {"name", jsonText(Name)},
        {"type_id", reinterpret_cast<uintptr_t>(T.getCanonicalType().getAsOpaquePtr())},
        {"value", Value ? toString(*Value, 10) : ""}});
  }

  void addDeclared(const Decl *D) {
    if (auto *Alias = dyn_cast<TypedefNameDecl>(D))
      add(Alias, Alias->getUnderlyingType());
    if (auto *Tag = dyn_cast<TagDecl>(D); Tag && Tag->isCompleteDefinition())
      add(Tag, Context.getCanonicalTagType(Tag));
    if (auto *Enum = dyn_cast<EnumDecl>(D); Enum && !Enum->isScoped())
      for (const EnumConstantDecl *Each : Enum->enumerators()) {
        const llvm::APSInt Value = Each->getInitVal();
        add(Each, Each->getType(), &Value);
      }
  }

  void addArguments(const TemplateParameterList *Parameters,
                    const TemplateArgumentList &Arguments) {
    if (!Parameters)
      return;
    for (auto [Parameter, Argument] : llvm::zip(*Parameters, Arguments.asArray()))
      if (Argument.getKind() == TemplateArgument::Type) {
        add(Parameter, Argument.getAsType());
      } else if (Argument.getKind() == TemplateArgument::Integral) {
        const llvm::APSInt Value = Argument.getAsIntegral();
        add(Parameter, Argument.getIntegralType(), &Value);
      }
  }

  const ASTContext &Context;
};

/// The parameters of a pack have one name, so each gets its number, as in gdb.
std::string nameOf(const ValueDecl *D) {
  auto *Parameter = dyn_cast<ParmVarDecl>(D);
  auto *F = Parameter ? dyn_cast<FunctionDecl>(D->getDeclContext()) : nullptr;
  if (!F)
    return D->getNameAsString();
  const auto Pack = llvm::filter_to_vector(
      F->parameters(), [&](auto *Other) { return Other->getIdentifier() == D->getIdentifier(); });
  const size_t Index = llvm::find(Pack, Parameter) - Pack.begin();
  return D->getNameAsString() + (Pack.size() > 1 ? "#" + std::to_string(Index) : "");
}

json::Value describe(const FrameTable::Variable &V) {
  const ValueDecl *D = V.Declaration;
  const VariableShape Shape(V.Type);
  return json::Object{{"name", D ? jsonText(nameOf(D)) : "*this"},
                      {"type_id", idOf(Shape.Element)},
                      {"lengths", Shape.Arrays.size()},
                      {"is_pointer", Shape.IsPointer},
                      {"outer_scope", V.OuterScope},
                      {"is_argument", !D || isa<ParmVarDecl>(D)},
                      {"is_reference", !D || D->getType()->isReferenceType()}};
}

json::Value describe(const FrameTable &Table, const Repeats &Places) {
  const DeclaratorDecl *D = Table.Subject;
  auto Span = [&](PresumedLoc (Repeats::*Place)(SourceLocation) const) {
    const PresumedLoc Begin = (Places.*Place)(D->getLocation());
    const PresumedLoc End = (Places.*Place)(Table.Sites.back().Range.getEnd());
    const PresumedLoc Close = D->hasBody() ? (Places.*Place)(D->getBody()->getEndLoc()) : End;
    return json::Object{{"file", jsonText(Begin.getFilename())},
                        {"first", Begin.getLine()},
                        {"last", (Close.isValid() ? Close
                                  : End.isValid() ? End
                                                  : Begin)
                                     .getLine()}};
  };
  json::Array Variables, Sites, Defined;
  for (const FrameTable::Variable &V : Table.Variables)
    Variables.push_back(describe(V));
  for (const FrameTable::Site &S : Table.Sites)
    if (const PresumedLoc At = Places.last(S.Range.getBegin()); At.isValid()) {
      const PresumedLoc End = Places.last(S.Range.getEnd());
      const unsigned LastLine = (End.isValid() ? End : At).getLine();
      Sites.push_back(json::Array{S.Number, int(S.What), At.getLine(), LastLine, S.Scope});
    }
  if (isa<VarDecl>(D))
    forEachDeclared(const_cast<DeclaratorDecl *>(D), [&](NamedDecl *Each) {
      Defined.push_back(jsonText(qualifierOf(Each, true) + Each->getNameAsString()));
    });
  const SourceManager &SM = D->getASTContext().getSourceManager();
  return json::Object{{"name", jsonText(functionName(D))},
                      {"namespace", jsonText(qualifierOf(D, /*WithClasses=*/false))},
                      {"class_id", classOf(D)},
                      {"local_names", std::move(LocalNames(D).All)},
                      {"order", SM.getExpansionLoc(D->getLocation()).getRawEncoding()},
                      {"shown", Span(&Repeats::last)},
                      {"compiled", Span(&Repeats::first)},
                      {"defines", std::move(Defined)},
                      {"variables", std::move(Variables)},
                      {"sites", std::move(Sites)}};
}

} // namespace

json::Value describeFrames(Frontend &F, const json::Object &) {
  const Repeats Places(F.catalog(), F.sema().Context);
  json::Array Tables;
  for (const FrameTable &Table : F.emitter().statements().tables())
    Tables.push_back(describe(Table, Places));
  return Tables;
}

} // namespace livecxx
