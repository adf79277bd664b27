#include "Server/ProgressReporter.h"

#include "Basic/DeclTraits.h"
#include "Basic/JSON.h"
#include "Server/Wire.h"

#include "clang/Lex/HeaderSearch.h"

using namespace clang;

namespace livecxx {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds ReportInterval(100);

/// As in `Eigen::EigenSolver::compute`.
std::string nameWithoutArguments(const Decl *D) {
  SmallVector<std::string> Parts;
  for (; !isa<TranslationUnitDecl>(D); D = cast<Decl>(D->getDeclContext())) {
    auto *Named = dyn_cast<NamedDecl>(D);
    if (Named && Named->getDeclName() && !isa<CXXConstructorDecl, CXXDestructorDecl>(D))
      Parts.push_back(Named->getNameAsString());
  }
  return jsonText(llvm::join(llvm::reverse(Parts), "::"));
}

/// The library's header that the user included to reach `Loc`; empty in the user's own code.
std::string headerAround(Preprocessor &PP, SourceLocation Loc) {
  const SourceManager &SM = PP.getSourceManager();
  OptionalFileEntryRef Header;
  while (Loc.isValid() && !isInUserCode(SM, Loc)) {
    const FileID File = SM.getFileID(SM.getExpansionLoc(Loc));
    Header = SM.getFileEntryRefForID(File);
    Loc = SM.getIncludeLoc(File);
  }
  return Header ? jsonText(PP.getHeaderSearchInfo().suggestPathToFileForDiagnostics(*Header, ""))
                : "";
}

} // namespace

void ProgressReporter::beginRequest() { NextReport = Clock::now() + ReportInterval; }

void ProgressReporter::note(const Decl *D) {
  if (Clock::now() < NextReport)
    return;
  NextReport = Clock::now() + ReportInterval;
  llvm::json::Object Report{{"aside", "progress"}};
  if (!S.CodeSynthesisContexts.empty() && S.CodeSynthesisContexts.front().Entity)
    Report["template"] = nameWithoutArguments(S.CodeSynthesisContexts.front().Entity);
  else
    Report["header"] = headerAround(S.PP, D->getLocation());
  transmit(Socket, encode(std::move(Report)));
}

} // namespace livecxx
