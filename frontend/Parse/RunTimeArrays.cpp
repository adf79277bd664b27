#include "Parse/RunTimeArrays.h"

#include "Basic/Catalog.h"
#include "Basic/Diagnostics.h"
#include "Lex/CellTokens.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

/// The first token of the declarator whose name is at `Name`.
unsigned startOfDeclarator(const CellTokens &T, unsigned Begin, unsigned Name) {
  unsigned Start = Name;
  for (unsigned At = Name; At-- > Begin;) {
    if (T[At].isOneOf(tok::star, tok::amp, tok::ampamp, tok::l_paren))
      Start = At;
    else if (!T[At].isOneOf(tok::kw_const, tok::kw_volatile, tok::kw_restrict))
      break;
  }
  return Start;
}

} // namespace

void locateRunTimeArray(const SourceManager &SM, const CellTokens &T, unsigned Begin, const Item &I,
                        LoggedDiagnostic &Error) {
  if (Error.id() != diag::err_vla_decl_in_file_scope &&
      Error.id() != diag::err_vm_decl_in_file_scope)
    return;
  auto FirstVariable = llvm::find_if(I.Decls, llvm::IsaPred<VarDecl, TypedefDecl>);
  const std::optional<unsigned> Name = T.indexOf(Error.Main.getLocation());
  if (!Name || FirstVariable == I.Decls.end() || !I.Context->isTranslationUnit())
    return;
  const std::optional<unsigned> FirstName = T.indexOf((*FirstVariable)->getLocation());
  // The cell's text is to be cut at these tokens, so no macro or header may have brought them.
  bool IsWritten = FirstName && T.isInCell(Begin) && T[*Name].getLocation().isFileID();
  auto Offset = [&](unsigned At) {
    IsWritten &= T.isInCell(At);
    return std::to_string(SM.getFileOffset(SM.getExpansionLoc(T[At].getLocation())));
  };

  std::string Brackets;
  for (unsigned At = *Name + 1; T[At].isOneOf(tok::l_square, tok::r_paren); ++At) {
    const unsigned Open = At;
    if (T[Open].is(tok::r_paren) || (At = T.find(Open + 1, tok::r_square)) == Open + 1)
      continue;
    IsWritten &= T[Open].getLocation().isFileID() && T[At].getLocation().isFileID();
    Brackets += Offset(Open) + " " + Offset(At) + " ";
  }
  // Then the bounds are those of a typedef above, which has an error of its own.
  if (T[Begin].is(tok::identifier) && T[*Name + 1].isOneOf(tok::semi, tok::comma, tok::equal))
    Error.Advice = {"variable_length_array", {{"brackets", ""}}};
  if (!IsWritten || Brackets.empty())
    return;
  const unsigned Start = startOfDeclarator(T, Begin, *Name);
  if (*Name != *FirstName && T[Start - 1].isNot(tok::comma))
    return;
  Hint Found{"variable_length_array",
             {{"name", T[*Name].getIdentifierInfo()->getName().str()},
              {"item", Offset(Begin)},
              {"declarators", Offset(startOfDeclarator(T, Begin, *FirstName))},
              {"comma", *Name == *FirstName ? "" : Offset(Start - 1)},
              {"brackets", Brackets}}};
  if (IsWritten)
    Error.Advice = std::move(Found);
}

} // namespace livecxx
