// What the kernel needs to make sense of the shadow stack: each function's sites and variables.

#include "Basic/JSON.h"
#include "CodeGen/Emitter.h"
#include "Query/Queries.h"

#include "clang/Lex/Lexer.h"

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

json::Value describe(const FrameTable::Variable &V) {
  const ValueDecl *D = V.Declaration;
  const CXXRecordDecl *Class = V.Type->getAsCXXRecordDecl();
  const auto *Array = dyn_cast<VariableArrayType>(V.Type.getCanonicalType());
  const QualType Stored = Array ? Array->getElementType() : V.Type.getCanonicalType();
  return json::Object{
      {"name", D ? jsonText(D->getName()) : "*this"},
      {"type_id", reinterpret_cast<uintptr_t>(Stored.getTypePtr())},
      {"has_length", Array != nullptr},
      {"outer_scope", V.OuterScope},
      {"is_argument", !D || isa<ParmVarDecl>(D)},
      {"is_reference", !D || D->getType()->isReferenceType()},
      {"can_be_base", !D && Class && !Class->isUnion() && !Class->hasAttr<FinalAttr>()}};
}

json::Value describe(const FrameTable &Table, const Repeats &Places) {
  const DeclaratorDecl *D = Table.Subject;
  auto Span = [&](PresumedLoc (Repeats::*Place)(SourceLocation) const) {
    const PresumedLoc Begin = (Places.*Place)(D->getLocation());
    const PresumedLoc End = (Places.*Place)(Table.Sites.back().Location);
    const PresumedLoc Close = D->hasBody() ? (Places.*Place)(D->getBody()->getEndLoc()) : End;
    return json::Object{{"file", jsonText(Begin.getFilename())},
                        {"first", Begin.getLine()},
                        {"last", Close.isValid() ? Close.getLine() : End.getLine()}};
  };
  json::Array Variables, Sites, Defined;
  for (const FrameTable::Variable &V : Table.Variables)
    Variables.push_back(describe(V));
  for (const FrameTable::Site &S : Table.Sites)
    if (const PresumedLoc At = Places.last(S.Location); At.isValid())
      Sites.push_back(json::Array{S.Number, int(S.What), At.getLine(), S.Scope});
  if (isa<VarDecl>(D))
    forEachDeclared(const_cast<DeclaratorDecl *>(D), [&](NamedDecl *Each) {
      Defined.push_back(jsonText(qualifierOf(Each, true) + Each->getNameAsString()));
    });
  const SourceManager &SM = D->getASTContext().getSourceManager();
  return json::Object{{"name", jsonText(functionName(D))},
                      {"namespace", jsonText(qualifierOf(D, /*WithClasses=*/false))},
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
