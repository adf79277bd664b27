#include "Lex/StandardModule.h"

#include "clang/Lex/HeaderSearch.h"

using namespace clang;

namespace livecxx {

std::optional<unsigned> takeStandardImports(std::string &Code, const LangOptions &Language) {
  if (!Language.CPlusPlus || !StringRef(Code).contains("import"))
    return {};
  std::optional<unsigned> First;
  Lexer Raw({}, Language, Code.data(), Code.data(), Code.data() + Code.size());
  std::string Spelling; // of the declaration that may be one, so far
  size_t Start = 0;
  bool MayBegin = true;
  for (Token T; Raw.LexFromRawLexer(T), T.isNot(tok::eof); MayBegin = T.is(tok::semi)) {
    const size_t End = Raw.getBufferLocation() - Code.data(), Begin = End - T.getLength();
    if (MayBegin || T.isAtStartOfLine()) {
      Spelling.clear();
      Start = Begin;
    }
    Spelling.append(Code, Begin, T.getLength()).push_back(' ');
    if (Spelling != "import std ; " && Spelling != "import std . compat ; ")
      continue;
    std::fill(Code.begin() + Start, Code.begin() + End, ' ');
    First = First.value_or(Start);
  }
  return First;
}

void enterStandardModule(Preprocessor &PP, SourceLocation Loc) {
  OptionalFileEntryRef File =
      PP.LookupFile(Loc, "livecxx/std_module.hpp", /*isAngled=*/true, nullptr, nullptr, nullptr,
                    nullptr, nullptr, nullptr, nullptr, nullptr);
  LIVECXX_ASSERT(File, "the bundle lacks one of its headers");
  PP.EnterSourceFile(PP.getSourceManager().createFileID(*File, Loc, SrcMgr::C_System), nullptr,
                     Loc);
}

} // namespace livecxx
