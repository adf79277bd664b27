#include "Parse/HintFacts.h"

#include "Basic/Catalog.h"
#include "Basic/Diagnostics.h"

#include "clang/Basic/DiagnosticSema.h"
#include "clang/Tooling/Inclusions/StandardLibrary.h"

using namespace clang;

namespace livecxx {
namespace {

void rewrite(LoggedDiagnostic &Error, StringRef Message, ArrayRef<FixItHint> Fixes) {
  Error.Main = StoredDiagnostic(Error.Main.getLevel(), Error.id(), Message,
                                Error.Main.getLocation(), Error.Main.getRanges(), Fixes);
}

/// Finds the name that is spelt most like the one that an error points at.
class NearestName : public VisibleDeclConsumer {
public:
  NearestName(Sema &S, LoggedDiagnostic &Error)
      : Error(Error),
        Range(CharSourceRange::getTokenRange(Error.Main.getLocation(), Error.Main.getLocation())),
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
    if (!found())
      return;
    rewrite(Error, Error.Main.getMessage(), FixItHint::CreateReplacement(Range, Best));
    Error.Advice = {"misspelt", {{"name", Best.str()}}};
  }

private:
  void FoundDecl(NamedDecl *D, NamedDecl *, DeclContext *, bool) override { consider(D); }

  LoggedDiagnostic &Error;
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

/// What a course in C uses and Clang's list of standard names lacks. A `*` stands for any ending.
constexpr std::pair<StringRef, StringRef> MoreHeadersOfC[] = {
    {"<stdbool.h>", "bool true false"},
    {"<complex.h>", "complex I"},
    {"<dirent.h>", "DIR opendir readdir closedir"},
    {"<fcntl.h>", "open creat fcntl O_*"},
    {"<omp.h>", "omp_*"},
    {"<pthread.h>", "pthread_* PTHREAD_*"},
    {"<semaphore.h>", "sem_*"},
    {"<signal.h>", "kill sigaction sigemptyset sigaddset sigprocmask SIG*"},
    {"<sys/mman.h>", "mmap munmap PROT_* MAP_*"},
    {"<sys/socket.h>", "socket bind listen accept connect AF_* SOCK_*"},
    {"<sys/stat.h>", "stat fstat lstat mkdir chmod mkfifo S_I*"},
    {"<sys/time.h>", "gettimeofday"},
    {"<sys/wait.h>", "wait waitpid"},
};

std::optional<StringRef> headerInC(StringRef Name) {
  for (auto [Header, Names] : MoreHeadersOfC)
    for (StringRef Each : llvm::split(Names, ' '))
      if (Each.consume_back("*") ? Name.starts_with(Each) : Name == Each)
        return Header;
  auto Symbol = tooling::stdlib::Symbol::named("", Name, tooling::stdlib::Lang::C);
  return Symbol && Symbol->header() ? std::optional(Symbol->header()->name()) : std::nullopt;
}

/// The standard header of the name or the template that `Error` finds missing.
std::optional<StringRef> standardHeaderFor(Sema &S, const LoggedDiagnostic &Error) {
  std::optional<tooling::stdlib::Symbol> Symbol;
  auto Search = [&](const NamedDecl *Scope) {
    auto *Namespace = dyn_cast<NamespaceDecl>(Scope);
    if (!Symbol && Namespace && Namespace->lookup(Error.Name).empty())
      Symbol = tooling::stdlib::Symbol::named(Namespace->getQualifiedNameAsString() + "::",
                                              Error.Name->getName());
  };
  if (Error.id() == diag::err_template_instantiate_undefined && Error.Subject)
    Symbol = tooling::stdlib::Recognizer()(Error.Subject);
  else if (!Error.Name || !isAboutUnknownName(Error.id()))
    return {};
  else if (!S.getLangOpts().CPlusPlus)
    return Error.Subject ? std::nullopt : headerInC(Error.Name->getName());
  else if (Error.Subject)
    Search(Error.Subject);
  else
    for (const UsingDirectiveDecl *Using : S.Context.getTranslationUnitDecl()->using_directives())
      Search(Using->getNominatedNamespace());
  if (!Symbol && !Error.Subject) // the C library's, which only a %%program lacks
    Symbol = tooling::stdlib::Symbol::named("", Error.Name->getName());
  return Symbol && Symbol->header() ? std::optional(Symbol->header()->name()) : std::nullopt;
}

/// Gives whether `Error` is about a standard name that is missing. Clang takes such a name for a
/// misspelling of another, so its suggestion and the errors that follow from it are dropped.
bool explainStandardName(Sema &S, LoggedDiagnostic &Error) {
  std::optional<StringRef> Header = standardHeaderFor(S, Error);
  if (!Header)
    return false;
  OptionalFileEntryRef File =
      S.PP.LookupFile({}, Header->trim("<>"), /*isAngled=*/true, nullptr, nullptr, nullptr, nullptr,
                      nullptr, nullptr, nullptr, nullptr);
  const bool IsIncluded = File && S.PP.alreadyIncluded(*File);
  if (!File || (IsIncluded && (!Error.Name || !S.getLangOpts().CPlusPlus)))
    return false;
  Error.Notes.clear();
  rewrite(Error, Error.Main.getMessage().split(';').first, {});
  const LangStandard &Standard = LangStandard::getLangStandardForKind(S.getLangOpts().LangStd);
  Error.Advice = {IsIncluded ? "later_standard" : "missing_header",
                  {{"header", Header->str()}, {"standard", Standard.getName()}}};
  Error.Derails = true;
  return true;
}

} // namespace

void addHint(Sema &S, const Catalog &Definitions, LoggedDiagnostic &Error) {
  NearestName Nearest(S, Error);
  if (Error.id() == diag::err_undeclared_var_use)
    for (const Entity &E : Definitions.entities())
      if (E.Live && E.Decl && !isHidden(E.Decl) && E.Decl->getDeclContext()->isTranslationUnit())
        Nearest.consider(E.Decl);
  auto IsUsers = [&](const StoredDiagnostic &Note) {
    return isInUserCode(S.getSourceManager(), Note.getLocation());
  };
  const bool MayBeUsersName =
      !Error.Subject && (Nearest.found() || llvm::any_of(Error.Notes, IsUsers));
  // In C a standard name needs no qualifier, so to have typed one exactly is no slip.
  const bool IsExact = !S.getLangOpts().CPlusPlus && Error.Name && Error.Name->getLength() > 1;
  if ((!MayBeUsersName || IsExact) && explainStandardName(S, Error))
    return;
  if (Error.ReplacedType) {
    Error.Advice = {"replaced_type", {{"name", Error.ReplacedType->getName().str()}}};
  } else if (Error.id() == diag::err_auto_variable_cannot_appear_in_own_initializer) {
    Error.Advice = {"auto_from_itself"};
  } else if (Error.id() == diag::err_vla_decl_in_file_scope) {
    Error.Advice = {S.getLangOpts().CPlusPlus ? "variable_length_array" : "variable_length_in_c"};
  } else if (auto *Class = dyn_cast_or_null<RecordDecl>(Error.Subject);
             Class && Error.id() == diag::err_no_member) {
    S.LookupVisibleDecls(Class, Sema::LookupMemberName, Nearest, /*IncludeGlobalScope=*/false);
    Nearest.suggest();
  } else if (Error.id() == diag::err_undeclared_var_use) {
    // Clang suggests nothing where a library's name is as near as the user's.
    Nearest.suggest();
  }
}

} // namespace livecxx
