#include "Hints.h"

#include "Diagnostics.h"
#include "Frontend.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

void extend(Report &R, const Twine &Advice, ArrayRef<FixItHint> Fixes = {}) {
  R.Main = StoredDiagnostic(R.Main.getLevel(), R.id(), (R.Main.getMessage() + "; " + Advice).str(),
                            R.Main.getLocation(), R.Main.getRanges(), Fixes);
}

/// Finds the name that is spelt most like the one that an error points at.
class NearestName : public VisibleDeclConsumer {
public:
  NearestName(Sema &S, Report &R)
      : R(R), Range(CharSourceRange::getTokenRange(R.Main.getLocation(), R.Main.getLocation())),
        Typo(Lexer::getSourceText(Range, S.getSourceManager(), S.getLangOpts())),
        Distance(std::min((Typo.size() + 2) / 3 + 1, Typo.size())) {}

  void consider(const NamedDecl *D) {
    const IdentifierInfo *Name = D->getIdentifier();
    if (!Name || isa<TypeDecl>(D) || Name->getName().starts_with("_"))
      return;
    if (unsigned Edits = Typo.edit_distance_insensitive(Name->getName()); Edits < Distance) {
      Distance = Edits;
      Best = Name->getName();
    }
  }

  void suggest() {
    if (!Best.empty() && Best != Typo)
      extend(R, "did you mean '" + Best + "'?", FixItHint::CreateReplacement(Range, Best));
  }

private:
  void FoundDecl(NamedDecl *D, NamedDecl *, DeclContext *, bool) override { consider(D); }

  Report &R;
  CharSourceRange Range;
  StringRef Typo, Best;
  size_t Distance;
};

} // namespace

void addHint(Frontend &F, Report &R) {
  Sema &S = F.sema();
  if (R.ReplacedType) {
    extend(R, "'" + R.ReplacedType->getName() + "' was defined again, and something here was " +
                  "made with the old one: run its cell again");
  } else if (R.id() == diag::err_auto_variable_cannot_appear_in_own_initializer) {
    extend(R, "to change one that exists, assign to it without 'auto'");
  } else if (R.id() == diag::err_vla_decl_in_file_scope) {
    extend(R, "make the size a constant, or use a std::vector");
  } else if (auto *Class = dyn_cast_or_null<CXXRecordDecl>(R.Subject);
             Class && R.id() == diag::err_no_member) {
    NearestName Nearest(S, R);
    S.LookupVisibleDecls(Class, Sema::LookupMemberName, Nearest, /*IncludeGlobalScope=*/false);
    Nearest.suggest();
  } else if (R.id() == diag::err_undeclared_var_use) {
    // Clang suggests nothing where a library's name is as near as the user's.
    NearestName Nearest(S, R);
    for (const Entity &E : F.catalog().entities())
      if (E.Live && E.Decl && !isRetired(E.Decl) && E.Decl->getDeclContext()->isTranslationUnit())
        Nearest.consider(E.Decl);
    Nearest.suggest();
  }
}

} // namespace livecxx
