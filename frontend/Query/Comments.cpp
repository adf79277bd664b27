#include "Query/Comments.h"

#include "Basic/DeclTraits.h"

#include "clang/AST/RawCommentList.h"

using namespace clang;

namespace livecxx {
namespace {

/// The comment, or the run of line comments, that is about the declaration at `Loc`.
SourceRange commentAbove(const ASTContext &Ctx, SourceLocation Loc) {
  const SourceManager &SM = Ctx.getSourceManager();
  const FileID File = SM.getFileID(Loc);
  const std::optional<llvm::MemoryBufferRef> Buffer = SM.getBufferOrNone(File);
  if (!Buffer)
    return {};
  Lexer Raw(File, *Buffer, SM, Ctx.getLangOpts());
  Raw.SetCommentRetentionState(true);
  SourceRange Found;
  bool InDirective = false, IsDoxygen = false;
  for (Token T; Raw.LexFromRawLexer(T), T.isNot(tok::eof) && T.getLocation() <= Loc;) {
    if (T.isAtStartOfLine())
      InDirective = T.is(tok::hash);
    const StringRef Text(SM.getCharacterData(T.getLocation()), T.getLength());
    const bool IsAdjacent = Found.isValid() && SM.getSpellingLineNumber(T.getLocation()) <=
                                                   SM.getSpellingLineNumber(Found.getEnd()) + 1;
    if (T.is(tok::comment) && T.isAtStartOfLine()) {
      const bool GoesOn = IsAdjacent && Text.starts_with("//");
      Found = {GoesOn ? Found.getBegin() : T.getLocation(), T.getEndLoc()};
      IsDoxygen = (GoesOn && IsDoxygen) || Text.starts_with("/**") || Text.starts_with("///");
    } else if ((!InDirective && T.isOneOf(tok::semi, tok::l_brace, tok::r_brace)) ||
               (!IsAdjacent && !IsDoxygen)) {
      Found = {};
    }
  }
  return Found;
}

} // namespace

std::string commentOn(const Decl *D) {
  const ASTContext &Ctx = D->getASTContext();
  const SourceManager &SM = Ctx.getSourceManager();
  if (isInUserCode(D)) {
    const RawComment *Comment = Ctx.getRawCommentForAnyRedecl(D);
    return Comment ? Comment->getFormattedText(SM, Ctx.getDiagnostics()) : "";
  }
  // Clang keeps no comments from system headers. To keep them all would slow every #include.
  for (const Decl *Each : D->redecls())
    if (SourceRange Range = commentAbove(Ctx, SM.getExpansionLoc(Each->getBeginLoc()));
        Range.isValid() && !isa<NamespaceDecl>(D))
      return RawComment(SM, Range, Ctx.getLangOpts().CommentOpts, /*Merged=*/true)
          .getFormattedText(SM, Ctx.getDiagnostics());
  return "";
}

} // namespace livecxx
