#include "Diagnostics.h"

#include "Catalog.h"
#include "Cell.h"
#include "Wire.h"

#include "clang/Frontend/TextDiagnostic.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// To Clang, the empty main file includes each cell. This leaves that out.
class CellDiagnostic : public TextDiagnostic {
public:
  using TextDiagnostic::TextDiagnostic;

protected:
  void emitIncludeLocation(FullSourceLoc Loc, PresumedLoc Presumed) override {
    if (Loc.getFileID() != Loc.getManager().getMainFileID() && isInUserCode(Loc.getManager(), Loc))
      TextDiagnostic::emitIncludeLocation(Loc, Presumed);
  }
};

json::Object describe(CompilerInstance &Compiler, StoredDiagnostic &D) {
  std::string Rendered;
  {
    std::string Message = D.getMessage().str();
    StringRef Flag =
        Compiler.getDiagnostics().getDiagnosticIDs()->getWarningOptionForDiag(D.getID());
    if (!Flag.empty())
      Message += (" [-W" + Flag + "]").str();
    llvm::raw_string_ostream Out(Rendered);
    Out.enable_colors(true);
    CellDiagnostic(Out, Compiler.getLangOpts(), Compiler.getDiagnosticOpts())
        .emitDiagnostic(D.getLocation(), D.getLevel(), Message, D.getRanges(), D.getFixIts(), &D);
  }
  FullSourceLoc Loc = D.getLocation();
  return json::Object{{"is_error", D.getLevel() >= DiagnosticsEngine::Error},
                      {"in_user_code", Loc.isValid() && isInUserCode(Loc.getManager(), Loc)},
                      {"message", jsonText(D.getMessage())},
                      {"rendered", jsonText(Rendered)}};
}

/// The declaration that an argument of `D` is, or whose type it is, or points to.
NamedDecl *declarationIn(const Diagnostic &D, unsigned Index) {
  switch (D.getArgKind(Index)) {
  case DiagnosticsEngine::ak_nameddecl:
    return reinterpret_cast<NamedDecl *>(D.getRawArg(Index));
  case DiagnosticsEngine::ak_declcontext:
    return dyn_cast<NamedDecl>(reinterpret_cast<DeclContext *>(D.getRawArg(Index)));
  case DiagnosticsEngine::ak_qualtype:
    if (auto T = QualType::getFromOpaquePtr(reinterpret_cast<void *>(D.getRawArg(Index)));
        !T.isNull())
      return T.getNonReferenceType()->getPointeeOrArrayElementType()->getAsTagDecl();
    return nullptr;
  default:
    return nullptr;
  }
}

const IdentifierInfo *firstNameIn(const Diagnostic &D) {
  if (D.getNumArgs() && D.getArgKind(0) == DiagnosticsEngine::ak_declarationname)
    return DeclarationName::getFromOpaqueInteger(D.getRawArg(0)).getAsIdentifierInfo();
  bool IsIdentifier = D.getNumArgs() && D.getArgKind(0) == DiagnosticsEngine::ak_identifierinfo;
  return IsIdentifier ? D.getArgIdentifier(0) : nullptr;
}

} // namespace

const StoredDiagnostic *Report::note(unsigned ID) const {
  auto Found = llvm::find_if(Notes, [&](const auto &Note) { return Note.getID() == ID; });
  return Found == Notes.end() ? nullptr : &*Found;
}

void DiagnosticLog::HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &D) {
  DiagnosticConsumer::HandleDiagnostic(Level, D);
  if (Level == DiagnosticsEngine::Note && !Reports.empty())
    Reports.back().Notes.emplace_back(Level, D);
  else
    Reports.push_back({.Main = StoredDiagnostic(Level, D), .Name = firstNameIn(D)});
  Report &R = Reports.back();
  for (unsigned Index = 0; Index < D.getNumArgs(); ++Index) {
    NamedDecl *Named = declarationIn(D, Index);
    if (!R.Subject && R.Notes.empty())
      R.Subject = Named;
    if (auto *Tag = dyn_cast_or_null<TagDecl>(Named); Tag && Tag->getIdentifier() && isRetired(Tag))
      R.ReplacedType = Tag;
  }
}

json::Array DiagnosticLog::take(CompilerInstance &Compiler) {
  json::Array All;
  for (Report &R : std::exchange(Reports, {})) {
    json::Array Notes;
    for (StoredDiagnostic &Note : R.Notes)
      Notes.push_back(describe(Compiler, Note));
    json::Object Described = describe(Compiler, R.Main);
    Described["notes"] = std::move(Notes);
    // Looking ahead at an item, and then parsing it, can report the same thing.
    if (json::Value Next = std::move(Described); All.empty() || All.back() != Next)
      All.push_back(std::move(Next));
    if (R.Derails)
      break;
  }
  return All;
}

void reportError(Sema &S, SourceLocation Loc, const Twine &Message) {
  DiagnosticsEngine &Engine = S.getDiagnostics();
  Engine.Report(Loc, Engine.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << Message.str();
}

} // namespace livecxx
