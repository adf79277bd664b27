#include "Tokens.h"

#include "Diagnostics.h"
#include "Frontend.h"
#include "Macros.h"

using namespace clang;

namespace livecxx {
namespace {

/// Several times what all of Eigen or of the standard library comes to.
constexpr size_t MostTokens = 8'000'000;
/// The parser looks a few tokens past `eof`, and must not reach the main file's.
constexpr unsigned EndMarks = 8;

Token makeToken(tok::TokenKind Kind, SourceLocation Loc) {
  Token T;
  T.startToken();
  T.setKind(Kind);
  T.setLocation(Loc);
  return T;
}

} // namespace

Tokens::Tokens(Frontend &F, FileID File) : F(F) {
  Preprocessor &PP = F.sema().getPreprocessor();
  SourceManager &SM = PP.getSourceManager();
  for (Token T; PP.Lex(T), T.isNot(tok::eof); All.push_back(T)) {
    for (Entity *Macro : F.macros().takeExpanded())
      MacroUses.emplace_back(All.size(), Macro);
    if (All.size() == MostTokens) {
      reportError(F.sema(), SM.getExpansionLoc(T.getLocation()),
                  "this cell expands to more than " + Twine(MostTokens) + " tokens");
      All.clear();
      break;
    }
  }
  SourceLocation End = SM.getLocForEndOfFile(File);
  if (!All.empty() && All.back().isNot(tok::semi)) {
    SourceLocation Last = SM.getExpansionRange(All.back().getLocation()).getEnd();
    if (!All.back().isAnnotation() && SM.getFileID(Last) == File)
      End = PP.getLocForEndOfToken(Last);
    All.push_back(makeToken(tok::semi, End));
    Supplied = true;
  }
  All.push_back(makeToken(tok::eof, End));
  All.back().setEofData(this);
}

void Tokens::feed(ArrayRef<Mend> Mends) {
  std::multimap<unsigned, Mend> Edits;
  for (const Mend &M : Mends)
    Edits.emplace(M.Token, M);
  for (unsigned I = 0; I < size(); ++I) {
    const Token &T = All[I];
    Fed.push_back(T);
    for (auto &[Index, M] : llvm::make_range(Edits.equal_range(I))) {
      if (M.What == Mend::Qualify) {
        Fed.pop_back();
        appendQualified(T);
      } else if (M.What == Mend::CaptureCopy) {
        Fed.pop_back();
        appendCopy(T, T.getLocation(), M.Subject);
      } else if (M.What == Mend::CaptureImplied || M.What == Mend::ImpliedArray) {
        append(tok::comma, T.getLocation());
        appendCopy(All[M.Subject], T.getLocation(), M.What == Mend::ImpliedArray);
      } else if (M.What == Mend::CaptureNothing) {
        // With no capture the name is the variable itself, and follows its later definitions.
        Fed.resize(Fed.size() - 1 - All[I - 1].is(tok::amp));
        if (Fed.back().is(tok::comma))
          Fed.pop_back();
        else if (All[I + 1].is(tok::comma))
          ++I;
      }
    }
  }
  Fed.insert(Fed.end(), EndMarks, All.back());
  resolveScopes();
  F.sema().getPreprocessor().EnterTokenStream(Fed, /*DisableMacroExpansion=*/true,
                                              /*IsReinject=*/true);
  F.parser().ConsumeAnyToken();
}

void Tokens::append(tok::TokenKind Kind, SourceLocation Loc) {
  Fed.push_back(makeToken(Kind, Loc));
}

/// An annotation, since no tokens could name an anonymous namespace.
void Tokens::appendQualified(const Token &Name) {
  Scopes.push_back(Fed.size());
  append(tok::annot_cxxscope, Name.getLocation());
  Fed.back().setAnnotationEndLoc(Name.getLocation());
  Fed.push_back(Name);
}

/// Appends `x = ::x`.
void Tokens::appendCopy(const Token &Original, SourceLocation Loc, bool IsArray) {
  Token Name = Original;
  Name.setLocation(Loc);
  Fed.push_back(Name);
  append(tok::equal, Loc);
  if (IsArray) {
    append(tok::identifier, Loc);
    Fed.back().setIdentifierInfo(&F.sema().Context.Idents.get("__livecxx_copy"));
    append(tok::l_paren, Loc);
  }
  appendQualified(Name);
  if (IsArray)
    append(tok::r_paren, Loc);
}

void Tokens::resolveScopes() {
  Sema &S = F.sema();
  for (unsigned Index : Scopes) {
    SourceLocation Loc = Fed[Index].getLocation();
    CXXScopeSpec Scope;
    Scope.MakeGlobal(S.Context, Loc);
    for (Entity *E : F.catalog().named(Fed[Index + 1].getIdentifierInfo())) {
      DeclContext *Home = E->Decl->getDeclContext()->getRedeclContext();
      if (Home->isTranslationUnit()) {
        Scope.clear();
        Scope.MakeGlobal(S.Context, Loc);
        break;
      }
      if (auto *Namespace = dyn_cast<NamespaceDecl>(Home)) {
        Scope.clear();
        Scope.Extend(S.Context, Namespace, Loc, Loc);
      }
    }
    Fed[Index].setAnnotationValue(S.SaveNestedNameSpecifierAnnotation(Scope));
  }
}

void Tokens::drain() {
  Token T;
  do
    F.sema().getPreprocessor().Lex(T);
  while (T.isNot(tok::eof) || T.getEofData() == this);
}

unsigned Tokens::position() {
  const Token &Current = F.parser().getCurToken();
  if (Current.is(tok::eof))
    return size();
  for (unsigned I = Cursor; I < size(); ++I)
    // The end of a pragma shares its place with whatever is supplied after it.
    if (All[I].getLocation() == Current.getLocation() &&
        (!All[I].isAnnotation() || All[I].is(Current.getKind())))
      return Cursor = I;
  return Cursor;
}

std::optional<unsigned> Tokens::indexOf(SourceLocation Loc) const {
  auto Found = llvm::find_if(All, [&](const Token &T) { return T.getLocation() == Loc; });
  return Found == All.end() ? std::nullopt : std::optional<unsigned>(Found - All.begin());
}

unsigned Tokens::find(unsigned Begin, ArrayRef<tok::TokenKind> Kinds) const {
  int Depth = 0;
  for (unsigned I = Begin; I < size(); ++I) {
    if (Depth <= 0 && llvm::is_contained(Kinds, All[I].getKind()))
      return I;
    Depth += All[I].isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
    Depth -= All[I].isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
  }
  return size();
}

size_t Tokens::hash(unsigned Begin, unsigned End) const {
  Preprocessor &PP = F.sema().getPreprocessor();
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

SmallVector<Entity *> Tokens::macrosIn(unsigned Begin, unsigned End) const {
  SmallVector<Entity *> Found;
  auto Use = llvm::partition_point(MacroUses, [&](auto &U) { return U.first < Begin; });
  for (; Use != MacroUses.end() && Use->first < End; ++Use)
    Found.push_back(Use->second);
  return Found;
}

} // namespace livecxx
