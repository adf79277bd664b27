// What the kernel needs to bind cells to the user's own sources, and to follow edited headers.

#include "Interpreter/Imports.h"
#include "Basic/JSON.h"
#include "Basic/LayoutGraph.h"
#include "Lex/HeaderTracker.h"
#include "Query/Queries.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {

json::Value describeImports(Frontend &F, const json::Object &Request) {
  LayoutGraph Layouts;
  json::Object Imports;
  json::Array Defined, Replaced;
  for (const json::Value &Each : *Request.getArray("symbols")) {
    StringRef Name = *Each.getAsString();
    const Symbol *S = F.store().find(Name);
    if (S && !S->isExternal())
      Defined.push_back(Name.str());
    if (!S || !S->isExternal())
      continue;
    const ValueDecl *D = declarationOfImport(F, Name);
    if (D && !isInUserCode(D->getCanonicalDecl()))
      continue;
    Imports[Name.str()] = json::Object{{"header", jsonText(D && !isInCell(D) ? realPathOf(D) : "")},
                                       {"is_replaced", D && llvm::all_of(D->redecls(), isHidden)},
                                       {"classes", D ? Layouts.add(D) : json::Array()}};
  }
  for (const Entity &E : F.catalog().entities())
    if (!E.Live && isa_and_nonnull<RecordDecl, ClassTemplateDecl, TypedefDecl>(E.Decl) &&
        E.Decl->getIdentifier() && !isInCell(E.Decl))
      Replaced.push_back(E.Decl->getName());
  return json::Object{{"imports", std::move(Imports)},
                      {"defined", std::move(Defined)},
                      {"replaced", std::move(Replaced)},
                      {"classes", Layouts.take()}};
}

json::Value listOutdatedInclusions(Frontend &F, const json::Object &) {
  F.headers().refresh();
  json::Array All;
  for (const HeaderTracker::Inclusion &Each : F.headers().outdatedInclusions()) {
    json::Object Out{{"path", jsonText(Each.Path)}, {"scopes", nullptr}};
    if (Each.Scopes)
      Out["scopes"] = json::Array(llvm::map_range(*Each.Scopes, jsonText));
    All.push_back(std::move(Out));
  }
  return All;
}

} // namespace livecxx
