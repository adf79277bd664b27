// Finds the `#include`s that an exported program needs in place of the prelude.

#include "Lex/HeaderLoader.h"
#include "Query/Queries.h"

#include "clang/Lex/HeaderSearch.h"
#include "clang/Tooling/Inclusions/StandardLibrary.h"

#include <set>

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// The public header through which the prelude got to `Loc`; empty if it is not in the prelude.
std::string precompiledHeaderAt(Preprocessor &PP, SourceLocation Loc) {
  const SourceManager &SM = PP.getSourceManager();
  if (isInLoadedHeader(SM, Loc))
    return "";
  for (; Loc.isValid() && SM.isLoadedSourceLocation(Loc);
       Loc = SM.getIncludeLoc(SM.getFileID(Loc))) {
    Loc = SM.getExpansionLoc(Loc);
    OptionalFileEntryRef File = SM.getFileEntryRefForID(SM.getFileID(Loc));
    if (!File)
      break;
    const std::string Path = PP.getHeaderSearchInfo().suggestPathToFileForDiagnostics(*File, "");
    if (StringRef(Path).starts_with("__")) // a part of one of Clang's own
      continue;
    if (!StringRef(Path).contains('/') || StringRef(Path).starts_with("sys/"))
      return "<" + Path + ">";
  }
  return "";
}

const NamedDecl *findIn(const DeclContext *DC, IdentifierInfo *Name) {
  const DeclContext::lookup_result Found = DC->lookup(Name);
  return Found.empty() ? nullptr : Found.front();
}

} // namespace

json::Value findHeaders(Frontend &F, const json::Object &Request) {
  Sema &S = F.sema();
  Preprocessor &PP = S.getPreprocessor();
  std::vector<IdentifierInfo *> Words;
  if (const json::Array *Given = Request.getArray("words"))
    for (const json::Value &Word : *Given)
      Words.push_back(PP.getIdentifierInfo(Word.getAsString().value_or("")));

  std::vector<std::pair<std::string, const DeclContext *>> Scopes;
  if (const NamespaceDecl *Std = S.getStdNamespace()) {
    Scopes.emplace_back("std::", Std);
    for (IdentifierInfo *Word : Words)
      if (auto *Inner = dyn_cast_or_null<NamespaceDecl>(findIn(Std, Word)))
        Scopes.emplace_back(("std::" + Word->getName() + "::").str(), Inner);
  }
  using tooling::stdlib::Lang;
  const Lang Language = S.getLangOpts().CPlusPlus ? Lang::CXX : Lang::C;

  std::set<std::string> Headers;
  auto AddStandard = [&](StringRef Scope, const IdentifierInfo *Word) {
    std::optional<tooling::stdlib::Symbol> Symbol =
        tooling::stdlib::Symbol::named(Scope, Word->getName(), Language);
    if (!Symbol || !Symbol->header())
      return false;
    // The overloads of a few names, such as abs and move, are spread over two headers.
    const auto All = Symbol->headers();
    for (const tooling::stdlib::Header &Header :
         ArrayRef(All).take_front(All.size() == 2 && Language == Lang::CXX ? 2 : 1))
      Headers.insert(Header.name().str());
    return true;
  };
  for (IdentifierInfo *Word : Words) {
    bool IsStandard = false;
    for (const auto &[Scope, DC] : Scopes)
      IsStandard |= findIn(DC, Word) && AddStandard(Scope, Word);
    const MacroInfo *Macro = PP.getMacroInfo(Word);
    const NamedDecl *Global = findIn(S.Context.getTranslationUnitDecl(), Word);
    if (IsStandard || (!Macro && (!Global || isa<NamespaceDecl>(Global))))
      continue;
    const std::string Header =
        precompiledHeaderAt(PP, Macro ? Macro->getDefinitionLoc() : Global->getLocation());
    if (!Header.empty() && !AddStandard("", Word))
      Headers.insert(Header);
  }
  return json::Array(Headers);
}

} // namespace livecxx
