#include "Lex/CellTokens.h"

#include "Basic/Cell.h"
#include "Basic/Diagnostics.h"
#include "Lex/GeneratedNames.h"
#include "Lex/LibraryIncludes.h"
#include "Lex/MacroTracker.h"

using namespace clang;

namespace livecxx {
namespace {

/// Several times what all of Eigen or of the standard library comes to.
constexpr size_t MostTokens = 8'000'000;
} // namespace

Token makeToken(tok::TokenKind Kind, SourceLocation Loc) {
  Token T;
  T.startToken();
  T.setKind(Kind);
  T.setLocation(Loc);
  return T;
}

CellTokens::CellTokens(Preprocessor &PP, FileID File, const Cell &C, MacroTracker &Macros,
                       LibraryIncludes &Libraries, GeneratedNames &Generated, DiagnosticLog &Log)
    : PP(PP), File(File) {
  SourceManager &SM = PP.getSourceManager();
  Libraries.beginCell(All);
  for (Token T; PP.Lex(T), T.isNot(tok::eof); All.push_back(T)) {
    for (Entity *Macro : Macros.takeExpanded())
      MacroUses.emplace_back(All.size(), Macro);
    if (!C.Bounds.empty() && T.is(tok::l_square) && SM.getFileID(T.getLocation()) == File)
      if (auto Known = C.Bounds.find(SM.getFileOffset(T.getLocation())); Known != C.Bounds.end())
        replaceBound(T, Known->second);
    if (All.size() >= MostTokens) {
      Log.reportError(PP.getDiagnostics(), SM.getExpansionLoc(T.getLocation()),
                      {"too_many_tokens", {{"limit", std::to_string(MostTokens)}}});
      All.clear();
      break;
    }
  }
  Generated.stabilise(All, File, C.Source.Id);
  SourceLocation End = SM.getLocForEndOfFile(File);
  if (!C.IsProgram && !All.empty() && All.back().isNot(tok::semi)) {
    SourceLocation Last = SM.getExpansionRange(All.back().getLocation()).getEnd();
    if (!All.back().isAnnotation() && SM.getFileID(Last) == File)
      End = PP.getLocForEndOfToken(Last);
    All.push_back(makeToken(tok::semi, End));
    Supplied = true;
  }
  All.push_back(makeToken(tok::eof, End));
  All.back().setEofData(this);
}

/// Appends `Bracket`, which is a `[`, and `Value`. Then `Bracket` is the `]` that matches.
void CellTokens::replaceBound(Token &Bracket, uint64_t Value) {
  Token Number = makeToken(tok::numeric_constant, {});
  PP.CreateString(std::to_string(Value), Number, Bracket.getLocation(), Bracket.getLocation());
  All.insert(All.end(), {Bracket, Number});
  for (int Depth = 1; Depth && Bracket.isNot(tok::eof);) {
    PP.Lex(Bracket);
    Depth += Bracket.is(tok::l_square) - Bracket.is(tok::r_square);
  }
}

std::optional<unsigned> CellTokens::indexOf(SourceLocation Loc) const {
  auto Found = llvm::find_if(All, [&](const Token &T) { return T.getLocation() == Loc; });
  return Found == All.end() ? std::nullopt : std::optional<unsigned>(Found - All.begin());
}

bool CellTokens::isInCell(unsigned Index) const {
  const SourceManager &SM = PP.getSourceManager();
  return SM.getFileID(SM.getExpansionLoc((*this)[Index].getLocation())) == File;
}

unsigned CellTokens::find(unsigned Begin, ArrayRef<tok::TokenKind> Kinds) const {
  int Depth = 0;
  for (unsigned I = Begin; I < size(); ++I) {
    if (Depth <= 0 && llvm::is_contained(Kinds, All[I].getKind()))
      return I;
    Depth += All[I].isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
    Depth -= All[I].isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
  }
  return size();
}

size_t CellTokens::hash(unsigned Begin, unsigned End) const {
  LIVECXX_ASSERT(Begin <= End && End <= size(), "a range of tokens is outside the cell");
  llvm::hash_code Hash = 0;
  for (const Token &T : ArrayRef(All).slice(Begin, End - Begin)) {
    Hash = llvm::hash_combine(Hash, T.getKind());
    if (T.is(tok::identifier)) {
      Hash = llvm::hash_combine(Hash, T.getIdentifierInfo());
    } else if (T.isLiteral()) {
      StringRef Macro =
          T.getLocation().isMacroID() ? PP.getImmediateMacroName(T.getLocation()) : "";
      SmallString<64> Buffer;
      if (Macro != "__FILE__" && Macro != "__LINE__")
        Hash = llvm::hash_combine(Hash, PP.getSpelling(T, Buffer));
    }
  }
  return Hash;
}

SmallVector<Entity *> CellTokens::macrosIn(unsigned Begin, unsigned End) const {
  SmallVector<Entity *> Found;
  auto Use = llvm::partition_point(MacroUses, [&](auto &U) { return U.first < Begin; });
  for (; Use != MacroUses.end() && Use->first < End; ++Use)
    Found.push_back(Use->second);
  return Found;
}

} // namespace livecxx
