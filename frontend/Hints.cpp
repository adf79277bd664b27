#include "Hints.h"

#include "Diagnostics.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

class NearestName : public VisibleDeclConsumer {
public:
  explicit NearestName(StringRef Typo) : Typo(Typo), Distance(Typo.size() / 3 + 1) {}

  void FoundDecl(NamedDecl *D, NamedDecl *, DeclContext *, bool) override {
    const IdentifierInfo *Name = D->getIdentifier();
    if (!Name || isa<TypeDecl>(D) || Name->getName().starts_with("_"))
      return;
    if (unsigned Edits = Typo.edit_distance_insensitive(Name->getName()); Edits < Distance) {
      Distance = Edits;
      Best = Name->getName();
    }
  }

  StringRef Best;

private:
  StringRef Typo;
  unsigned Distance;
};

} // namespace

void suggestMember(Sema &S, Report &R) {
  auto *Class = dyn_cast_or_null<CXXRecordDecl>(R.Subject);
  FullSourceLoc Loc = R.Main.getLocation();
  if (R.id() != diag::err_no_member || !Class || !Loc.isFileID())
    return;
  auto Range = CharSourceRange::getTokenRange(Loc, Loc);
  StringRef Typo = Lexer::getSourceText(Range, S.getSourceManager(), S.getLangOpts());
  NearestName Nearest(Typo);
  S.LookupVisibleDecls(Class, Sema::LookupMemberName, Nearest, /*IncludeGlobalScope=*/false);
  if (Nearest.Best.empty() || Nearest.Best == Typo)
    return;
  R.Main = StoredDiagnostic(R.Main.getLevel(), R.id(),
                            (R.Main.getMessage() + "; did you mean '" + Nearest.Best + "'?").str(),
                            Loc, R.Main.getRanges(), FixItHint::CreateReplacement(Range, Nearest.Best));
}

} // namespace livecxx
