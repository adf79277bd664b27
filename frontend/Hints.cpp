#include "Hints.h"

#include "Diagnostics.h"
#include "Frontend.h"

#include "clang/Basic/DiagnosticSema.h"
#include "clang/Tooling/Inclusions/StandardLibrary.h"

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

  bool found() const { return !Best.empty() && Best != Typo; }

  void suggest() {
    if (found())
      extend(R, "did you mean '" + Best + "'?", FixItHint::CreateReplacement(Range, Best));
  }

private:
  void FoundDecl(NamedDecl *D, NamedDecl *, DeclContext *, bool) override { consider(D); }

  Report &R;
  CharSourceRange Range;
  StringRef Typo, Best;
  size_t Distance;
};

bool isAboutUnknownName(unsigned ID) {
  return llvm::is_contained<unsigned>(
      {diag::err_no_member, diag::err_no_member_suggest, diag::err_no_member_template,
       diag::err_no_member_template_suggest, diag::err_typename_nested_not_found,
       diag::err_unknown_nested_typename_suggest, diag::err_undeclared_var_use,
       diag::err_undeclared_var_use_suggest, diag::err_unknown_typename,
       diag::err_unknown_typename_suggest, diag::err_no_template, diag::err_no_template_suggest},
      ID);
}

/// The standard header of the name or the template that `R` finds missing.
std::optional<tooling::stdlib::Header> standardHeaderFor(Sema &S, const Report &R) {
  std::optional<tooling::stdlib::Symbol> Symbol;
  auto Search = [&](const NamedDecl *Scope) {
    auto *Namespace = dyn_cast<NamespaceDecl>(Scope);
    if (!Symbol && Namespace && Namespace->lookup(R.Name).empty())
      Symbol = tooling::stdlib::Symbol::named(Namespace->getQualifiedNameAsString() + "::",
                                              R.Name->getName());
  };
  if (R.id() == diag::err_template_instantiate_undefined && R.Subject)
    Symbol = tooling::stdlib::Recognizer()(R.Subject);
  else if (!R.Name || !isAboutUnknownName(R.id()))
    return {};
  else if (R.Subject)
    Search(R.Subject);
  else
    for (const UsingDirectiveDecl *Using : S.Context.getTranslationUnitDecl()->using_directives())
      Search(Using->getNominatedNamespace());
  return Symbol ? Symbol->header() : std::nullopt;
}

/// Whether `Header` is empty under these options.
bool isTooNew(StringRef Header, const LangOptions &Language) {
  constexpr StringRef Of20 = "<barrier><bit><compare><concepts><coroutine><format><latch><numbers>"
                             "<ranges><semaphore><source_location><span><stop_token><syncstream>";
  constexpr StringRef Of23 =
      "<expected><flat_map><flat_set><generator><print><spanstream><stacktrace><stdfloat>";
  return (!Language.CPlusPlus20 && Of20.contains(Header)) ||
         (!Language.CPlusPlus23 && Of23.contains(Header));
}

/// Gives whether `R` is about a standard name that is missing. Clang takes such a name for a
/// misspelling of another, so its suggestion and the errors that follow from it are dropped.
bool explainStandardName(Sema &S, Report &R) {
  std::optional<tooling::stdlib::Header> Header = standardHeaderFor(S, R);
  if (!Header)
    return false;
  OptionalFileEntryRef File =
      S.PP.LookupFile({}, Header->name().trim("<>"), /*isAngled=*/true, nullptr, nullptr, nullptr,
                      nullptr, nullptr, nullptr, nullptr, nullptr);
  const bool IsIncluded = File && S.PP.alreadyIncluded(*File);
  if (!File || (IsIncluded && !R.Name))
    return false;
  R.Notes.clear();
  R.Main = StoredDiagnostic(R.Main.getLevel(), R.id(), R.Main.getMessage().split(';').first,
                            R.Main.getLocation(), R.Main.getRanges(), {});
  const StringRef Standard =
      LangStandard::getLangStandardForKind(S.getLangOpts().LangStd).getName();
  if (IsIncluded || isTooNew(Header->name(), S.getLangOpts()))
    extend(R, "it may need a later standard than " + Standard);
  else
    extend(R, "add '#include " + Header->name() + "'");
  R.Derails = true;
  return true;
}

} // namespace

void addHint(Frontend &F, Report &R) {
  Sema &S = F.sema();
  NearestName Nearest(S, R);
  if (R.id() == diag::err_undeclared_var_use)
    for (const Entity &E : F.catalog().entities())
      if (E.Live && E.Decl && !isRetired(E.Decl) && E.Decl->getDeclContext()->isTranslationUnit())
        Nearest.consider(E.Decl);
  auto IsUsers = [&](const StoredDiagnostic &Note) {
    return isInUserCode(S.getSourceManager(), Note.getLocation());
  };
  const bool MayBeUsersName = !R.Subject && (Nearest.found() || llvm::any_of(R.Notes, IsUsers));
  if (!MayBeUsersName && explainStandardName(S, R))
    return;
  if (R.ReplacedType) {
    extend(R, "'" + R.ReplacedType->getName() + "' was defined again, and something here was " +
                  "made with the old one: run its cell again");
  } else if (R.id() == diag::err_auto_variable_cannot_appear_in_own_initializer) {
    extend(R, "to change one that exists, assign to it without 'auto'");
  } else if (R.id() == diag::err_vla_decl_in_file_scope) {
    extend(R, "make the size a constant, or use a std::vector");
  } else if (auto *Class = dyn_cast_or_null<CXXRecordDecl>(R.Subject);
             Class && R.id() == diag::err_no_member) {
    S.LookupVisibleDecls(Class, Sema::LookupMemberName, Nearest, /*IncludeGlobalScope=*/false);
    Nearest.suggest();
  } else if (R.id() == diag::err_undeclared_var_use) {
    // Clang suggests nothing where a library's name is as near as the user's.
    Nearest.suggest();
  }
}

} // namespace livecxx
