#include "Parse/TokenFeeder.h"

#include "Basic/Catalog.h"
#include "Lex/CellTokens.h"

using namespace clang;

namespace livecxx {
namespace {

/// The parser looks a few tokens past `eof`, and must not reach the main file's.
constexpr unsigned EndMarks = 8;

} // namespace

void TokenFeeder::feed(ArrayRef<Fixup> Fixups) {
  std::multimap<unsigned, Fixup> Edits;
  for (const Fixup &Edit : Fixups)
    Edits.emplace(Edit.Token, Edit);
  for (unsigned I = 0; I < T.size(); ++I) {
    const Token &Next = T[I];
    Fed.push_back(Next);
    for (auto &[Index, Edit] : llvm::make_range(Edits.equal_range(I))) {
      if (Edit.What == Fixup::Qualify) {
        Fed.pop_back();
        appendQualified(Next);
      } else if (Edit.What == Fixup::CaptureCopy || Edit.What == Fixup::CaptureArrayCopy) {
        Fed.pop_back();
        appendCopy(Next, Next.getLocation(), Edit.What == Fixup::CaptureArrayCopy);
      } else if (Edit.isImpliedCapture()) {
        append(tok::comma, Next.getLocation());
        appendCopy(T[Edit.nameToken()], Next.getLocation(),
                   Edit.What == Fixup::CaptureImpliedArray);
      } else if (Edit.What == Fixup::CaptureNothing) {
        // With no capture the name is the variable itself, and follows its later definitions.
        Fed.resize(Fed.size() - 1 - T[I - 1].is(tok::amp));
        if (Fed.back().is(tok::comma))
          Fed.pop_back();
        else if (T[I + 1].is(tok::comma))
          ++I;
      }
    }
  }
  Fed.insert(Fed.end(), EndMarks, T[T.size()]);
  resolveScopes();
  S.PP.EnterTokenStream(Fed, /*DisableMacroExpansion=*/true,
                        /*IsReinject=*/true);
  P.ConsumeAnyToken();
}

void TokenFeeder::append(tok::TokenKind Kind, SourceLocation Loc) {
  Fed.push_back(makeToken(Kind, Loc));
}

/// An annotation, since no tokens could name an anonymous namespace.
void TokenFeeder::appendQualified(const Token &Name) {
  Scopes.push_back(Fed.size());
  append(tok::annot_cxxscope, Name.getLocation());
  Fed.back().setAnnotationEndLoc(Name.getLocation());
  Fed.push_back(Name);
}

/// Appends `x = ::x`.
void TokenFeeder::appendCopy(const Token &Original, SourceLocation Loc, bool IsArray) {
  Token Name = Original;
  Name.setLocation(Loc);
  Fed.push_back(Name);
  append(tok::equal, Loc);
  if (IsArray) {
    append(tok::identifier, Loc);
    Fed.back().setIdentifierInfo(&S.Context.Idents.get("__livecxx_copy"));
    append(tok::l_paren, Loc);
  }
  appendQualified(Name);
  if (IsArray)
    append(tok::r_paren, Loc);
}

void TokenFeeder::resolveScopes() {
  for (unsigned Index : Scopes) {
    SourceLocation Loc = Fed[Index].getLocation();
    CXXScopeSpec Scope;
    Scope.MakeGlobal(S.Context, Loc);
    for (Entity *E : Definitions.named(Fed[Index + 1].getIdentifierInfo())) {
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

void TokenFeeder::drain() {
  Token Next;
  do
    S.PP.Lex(Next);
  while (Next.isNot(tok::eof) || Next.getEofData() == &T);
}

unsigned TokenFeeder::position() {
  const Token &Current = P.getCurToken();
  if (Current.is(tok::eof))
    return T.size();
  for (unsigned I = Cursor; I < T.size(); ++I)
    // The end of a pragma shares its place with whatever is supplied after it.
    if (T[I].getLocation() == Current.getLocation() &&
        (!T[I].isAnnotation() || T[I].is(Current.getKind())))
      return Cursor = I;
  return Cursor;
}

} // namespace livecxx
