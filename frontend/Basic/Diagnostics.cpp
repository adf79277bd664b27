#include "Basic/Diagnostics.h"

#include "Basic/DeclTraits.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;

namespace livecxx {
namespace {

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

void addNameOf(const TagDecl *Tag, SmallVectorImpl<const NamedDecl *> &Found) {
  if (Tag && Tag->getIdentifier())
    Found.push_back(Tag->getCanonicalDecl());
  else if (Tag && Tag->getTypedefNameForAnonDecl())
    Found.push_back(Tag->getTypedefNameForAnonDecl());
}

/// Adds the classes and enums that `T` is made from, each as the declaration that names it.
void addTagsIn(QualType T, SmallVectorImpl<const NamedDecl *> &Found) {
  if (T.isNull())
    return;
  const Type *Bare = T->getBaseElementTypeUnsafe();
  addNameOf(Bare->getAsTagDecl(), Found);
  addTagsIn(Bare->getPointeeType(), Found);
  if (auto *Function = Bare->getAs<FunctionProtoType>()) {
    addTagsIn(Function->getReturnType(), Found);
    for (QualType Parameter : Function->param_types())
      addTagsIn(Parameter, Found);
  }
}

void noteReplacedType(const Diagnostic &D, LoggedDiagnostic &Logged) {
  SmallVector<const NamedDecl *> Tags;
  for (unsigned Index = 0; Index < D.getNumArgs(); ++Index)
    if (D.getArgKind(Index) == DiagnosticsEngine::ak_qualtype)
      addTagsIn(QualType::getFromOpaquePtr(reinterpret_cast<void *>(D.getRawArg(Index))), Tags);
    else
      addNameOf(dyn_cast_or_null<TagDecl>(declarationIn(D, Index)), Tags);
  for (const NamedDecl *Old : Tags) {
    if (!isHidden(Old) || Logged.MixesDefinitions)
      continue;
    Logged.ReplacedType = Old;
    Logged.MixesDefinitions = llvm::any_of(Tags, [&](const NamedDecl *Other) {
      return Other != Old && Other->getDeclName() == Old->getDeclName();
    });
  }
}

const IdentifierInfo *firstNameIn(const Diagnostic &D) {
  if (D.getNumArgs() && D.getArgKind(0) == DiagnosticsEngine::ak_declarationname)
    return DeclarationName::getFromOpaqueInteger(D.getRawArg(0)).getAsIdentifierInfo();
  bool IsIdentifier = D.getNumArgs() && D.getArgKind(0) == DiagnosticsEngine::ak_identifierinfo;
  return IsIdentifier ? D.getArgIdentifier(0) : nullptr;
}

} // namespace

const StoredDiagnostic *LoggedDiagnostic::note(unsigned ID) const {
  auto Found = llvm::find_if(Notes, [&](const auto &Note) { return Note.getID() == ID; });
  return Found == Notes.end() ? nullptr : &*Found;
}

bool LoggedDiagnostic::pointsAtPrevious(const StoredDiagnostic &Note) const {
  if (id() == diag::err_tag_definition_of_typedef)
    return true;
  return llvm::is_contained<unsigned>(
      {diag::note_previous_definition, diag::note_previous_declaration, diag::note_previous_use,
       diag::note_previous_builtin_declaration, diag::note_previous_namespace_alias,
       diag::note_previous_attribute, diag::note_template_prev_declaration,
       diag::note_template_param_prev_default_arg,
       diag::note_template_nontype_parm_prev_declaration, diag::note_prev_partial_spec_here,
       diag::note_var_prev_partial_spec_here, diag::note_previous_explicit_instantiation,
       diag::note_using_decl_conflict, diag::note_using_decl, diag::note_extern_c_global_conflict},
      Note.getID());
}

void DiagnosticLog::HandleDiagnostic(DiagnosticsEngine::Level Level, const Diagnostic &D) {
  DiagnosticConsumer::HandleDiagnostic(Level, D);
  if (Level == DiagnosticsEngine::Note && !Entries.empty())
    Entries.back().Notes.emplace_back(Level, D);
  else
    Entries.push_back({.Main = StoredDiagnostic(Level, D), .Name = firstNameIn(D)});
  LoggedDiagnostic &R = Entries.back();
  for (unsigned Index = 0; Index < D.getNumArgs() && !R.Subject && R.Notes.empty(); ++Index)
    R.Subject = declarationIn(D, Index);
  noteReplacedType(D, R);
}

void DiagnosticLog::reportError(DiagnosticsEngine &Engine, SourceLocation Loc, Hint Cause) {
  const size_t Before = Entries.size();
  Engine.Report(Loc, Engine.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << "";
  if (Entries.size() > Before) // The engine drops what follows a fatal error.
    Entries[Before].Advice = std::move(Cause);
}

void DiagnosticLog::reportWarning(DiagnosticsEngine &Engine, SourceLocation Loc, Hint Cause) {
  const StoredDiagnostic Main(DiagnosticsEngine::Warning,
                              Engine.getCustomDiagID(DiagnosticsEngine::Warning, "%0"), "",
                              FullSourceLoc(Loc, Engine.getSourceManager()), {}, {});
  // It may explain an error, and nothing is shown after one that derails the parser.
  Entries.insert(llvm::find_if(Entries, std::mem_fn(&LoggedDiagnostic::isError)),
                 {.Main = Main, .Advice = std::move(Cause)});
}

} // namespace livecxx
