#include "Lex/ClingPragmas.h"

#include "clang/Lex/LiteralSupport.h"

using namespace clang;

namespace livecxx {

void ClingPragmas::HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer, Token &) {
  const SourceManager &SM = PP.getSourceManager();
  const SourceLocation Loc = SM.getExpansionLoc(Introducer.Loc);
  if (SM.isWrittenInMainFile(SM.getIncludeLoc(SM.getFileID(Loc))))
    return;
  Token T;
  PP.LexUnexpandedToken(T);
  if (T.isNot(tok::identifier))
    return;
  const StringRef Name = T.getIdentifierInfo()->getName();
  for (PP.Lex(T); T.isNot(tok::eod); PP.Lex(T))
    if (T.is(tok::string_literal))
      Requests.push_back(
          {Name.str(), StringLiteralParser(T, PP).GetString().str(), SM.getFilename(Loc).str()});
}

} // namespace livecxx
