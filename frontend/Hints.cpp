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

void extend(Report &R, const Twine &Advice, ArrayRef<FixItHint> Fixes = {}) {
  R.Main = StoredDiagnostic(R.Main.getLevel(), R.id(), (R.Main.getMessage() + "; " + Advice).str(),
                            R.Main.getLocation(), R.Main.getRanges(), Fixes);
}

void suggestMember(Sema &S, Report &R) {
  auto *Class = dyn_cast_or_null<CXXRecordDecl>(R.Subject);
  FullSourceLoc Loc = R.Main.getLocation();
  if (!Class || !Loc.isFileID())
    return;
  auto Range = CharSourceRange::getTokenRange(Loc, Loc);
  StringRef Typo = Lexer::getSourceText(Range, S.getSourceManager(), S.getLangOpts());
  NearestName Nearest(Typo);
  S.LookupVisibleDecls(Class, Sema::LookupMemberName, Nearest, /*IncludeGlobalScope=*/false);
  if (!Nearest.Best.empty() && Nearest.Best != Typo)
    extend(R, "did you mean '" + Nearest.Best + "'?",
           FixItHint::CreateReplacement(Range, Nearest.Best));
}

} // namespace

void addHint(Sema &S, Report &R) {
  if (R.id() == diag::err_no_member)
    suggestMember(S, R);
  else if (R.id() == diag::err_vla_decl_in_file_scope)
    extend(R, "make the size a constant, or use a std::vector");
}

} // namespace livecxx
