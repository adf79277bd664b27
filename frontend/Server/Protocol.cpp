#include "Server/Protocol.h"

#include "Basic/JSON.h"

#include "clang/Frontend/TextDiagnostic.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx::protocol {
namespace {

/// In the order of `Fixup::Kind`.
constexpr StringRef FixupKinds[] = {"withdraw",
                                    "undefine",
                                    "drop",
                                    "redeclare",
                                    "override",
                                    "respecialise",
                                    "contest",
                                    "favour",
                                    "capture_implied",
                                    "capture_implied_array",
                                    "qualify",
                                    "capture_copy",
                                    "capture_array_copy",
                                    "capture_nothing",
                                    "keep_instances",
                                    "full_evaluation"};
static_assert(std::size(FixupKinds) == Fixup::FullEvaluation + 1);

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

json::Object encodeDiagnostic(CompilerInstance &Compiler, StoredDiagnostic &D, bool HasHint) {
  std::string Rendered;
  {
    std::string Message = D.getMessage().str() + (HasHint ? "\x1f" : "");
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

json::Object encodeHint(const Hint &Advice) {
  json::Object Facts;
  for (const auto &[Name, Value] : Advice.Facts)
    Facts[Name] = jsonText(Value);
  return json::Object{{"kind", Advice.Kind}, {"facts", std::move(Facts)}};
}

json::Value encodeUnit(const Unit &U) {
  json::Array Storage, Patches;
  for (const Unit::PlacedVariable &Each : U.Storage)
    Storage.push_back(json::Object{{"symbol", Each.Symbol},
                                   {"size", Each.Size},
                                   {"align", Each.Align},
                                   {"image", Each.Image},
                                   {"is_guarded", Each.IsGuarded},
                                   {"is_constant", Each.IsConstant}});
  for (const Unit::Patch &Each : U.Patches)
    Patches.push_back(json::Object{{"entry", Each.Entry}, {"body", Each.Body}});
  return json::Object{{"size", U.Bitcode.size()},      {"level", U.Level},
                      {"is_tiered", U.IsTiered},       {"is_timed", U.IsTimed},
                      {"storage", std::move(Storage)}, {"patches", std::move(Patches)}};
}

json::Value encodeStep(const Step &S) {
  auto NameOf = [](const Symbol *Of) { return Of ? json::Value(Of->LinkName) : nullptr; };
  const char *Kinds[] = {"call", "overwrite"};
  json::Object Fields{
      {"kind", Kinds[S.Kind]}, {"position", S.Position}, {"symbol", NameOf(S.Subject)}};
  if (S.Kind == Step::Overwrite) {
    Fields["size"] = S.Subject->size();
    Fields["image"] = NameOf(S.Image);
    Fields["initialiser"] = NameOf(S.Initialiser);
    Fields["keep"] = S.Keep;
  }
  return Fields;
}

json::Value encodeUser(const Entity &E, const Catalog &Definitions) {
  return json::Object{{"name", jsonText(E.name())},
                      {"cell", jsonText(Definitions.cellName(E.Cell))}};
}

/// The definition that the user must run again for `V` to be new.
json::Value encodeUser(const VarDecl *V, const Catalog &Definitions) {
  if (const Entity *E = Definitions.entityAround(V))
    return encodeUser(*E, Definitions);
  return json::Object{{"name", jsonText(V->getQualifiedNameAsString())}, {"cell", ""}};
}

} // namespace

StringRef text(const json::Object &Fields, StringRef Key) {
  std::optional<StringRef> Text = Fields.getString(Key);
  LIVECXX_ASSERT(Text, "a request lacks a string");
  return *Text;
}

uint64_t number(const json::Object &Fields, StringRef Key) {
  const json::Value *Value = Fields.get(Key);
  LIVECXX_ASSERT(Value && Value->getAsUINT64(), "a request lacks a number");
  return *Value->getAsUINT64();
}

std::vector<std::string> texts(const json::Object &Fields, StringRef Key) {
  std::vector<std::string> All;
  if (const json::Array *Entries = Fields.getArray(Key))
    for (const json::Value &Entry : *Entries)
      All.emplace_back(*Entry.getAsString());
  return All;
}

bool flag(const json::Object &Fields, StringRef Key) {
  return Fields.getBoolean(Key).value_or(false);
}

std::vector<Fixup> decodeFixups(const json::Array &Encoded) {
  std::vector<Fixup> Fixups;
  for (const json::Value &Entry : Encoded) {
    const json::Object &Fields = *Entry.getAsObject();
    const StringRef *Kind = llvm::find(FixupKinds, text(Fields, "kind"));
    LIVECXX_ASSERT(Kind != std::end(FixupKinds), "a fixup of an unknown kind");
    Fixup Decoded{Fixup::Kind(Kind - FixupKinds), unsigned(number(Fields, "token"))};
    if (Fields.get("declaration"))
      Decoded.Subject = reinterpret_cast<NamedDecl *>(number(Fields, "declaration"));
    else if (Fields.get("precompiled"))
      Decoded.Subject = GlobalDeclID(number(Fields, "precompiled"));
    else if (Fields.get("name_token"))
      Decoded.Subject = Fixup::NameAt{unsigned(number(Fields, "name_token"))};
    Fixups.push_back(Decoded);
  }
  return Fixups;
}

json::Array encodeFixups(ArrayRef<Fixup> Fixups) {
  json::Array Encoded;
  for (const Fixup &Each : Fixups) {
    json::Object Fields{{"kind", FixupKinds[Each.What]}, {"token", Each.Token}};
    if (auto *D = std::get_if<NamedDecl *>(&Each.Subject))
      Fields["declaration"] = reinterpret_cast<uint64_t>(*D);
    else if (auto *ID = std::get_if<GlobalDeclID>(&Each.Subject))
      Fields["precompiled"] = ID->getRawValue();
    else if (auto *Name = std::get_if<Fixup::NameAt>(&Each.Subject))
      Fields["name_token"] = Name->Token;
    Encoded.push_back(std::move(Fields));
  }
  return Encoded;
}

std::vector<std::pair<std::string, bool>> decodeSearchPath(const json::Array &Encoded) {
  std::vector<std::pair<std::string, bool>> Folders;
  for (const json::Value &Each : Encoded)
    Folders.emplace_back(text(*Each.getAsObject(), "path"),
                         flag(*Each.getAsObject(), "is_library"));
  return Folders;
}

HeaderPolicy decodeHeaderPolicy(const json::Object &Fields) {
  HeaderPolicy Policy{
      flag(Fields, "is_native"), texts(Fields, "features"), text(Fields, "own_folder").str(), {}};
  for (const json::Value &Entry : *Fields.getArray("tuned")) {
    const json::Object &Library = *Entry.getAsObject();
    Policy.Libraries.push_back({text(Library, "path_part").str(), {}, texts(Library, "unless")});
    for (const auto &[Name, Digits] : *Library.getObject("defines"))
      Policy.Libraries.back().Defines.emplace_back(Name.str(), *Digits.getAsString());
  }
  return Policy;
}

SpillPolicy decodeSpillPolicy(const json::Object &Fields) {
  return {text(Fields, "folder").str(), number(Fields, "growth"), number(Fields, "reserve")};
}

json::Value encodePragma(const ClingPragmas::Request &R) {
  return json::Object{{"name", jsonText(R.Name)},
                      {"argument", jsonText(R.Argument)},
                      {"header", jsonText(R.Header)}};
}

LinkPolicy decodePolicy(const json::Object &Fields) {
  CheckPolicy Checks{flag(Fields, "bounds"),
                     flag(Fields, "addresses"),
                     flag(Fields, "undefined"),
                     flag(Fields, "has_sanitizer"),
                     CheckPolicy::Overflow(number(Fields, "overflow")),
                     CheckPolicy::Frames(number(Fields, "frames"))};
  return {number(Fields, "level"),          number(Fields, "copy_limit"),
          number(Fields, "import_limit"),   number(Fields, "storage_limit"),
          number(Fields, "partition_size"), number(Fields, "most_partitions"),
          number(Fields, "tiered_level"),   number(Fields, "tiered_size"),
          number(Fields, "bulky_size"),     Checks};
}

json::Value encodePhase(const Phase &P) {
  return json::Object{{"units", json::Array(llvm::map_range(P.Units, encodeUnit))},
                      {"steps", json::Array(llvm::map_range(P.Steps, encodeStep))}};
}

json::Object encodeHolder(const LinkedObject &O, const Catalog &Definitions) {
  json::Array Regions;
  for (const LinkedObject::Region &Each : O.Regions)
    Regions.push_back(
        json::Object{{"symbol", Each.LinkName},
                     {"size", Each.Size},
                     {"borrowing", Each.Borrowing},
                     {"owning", Each.Owning},
                     {"is_thread_local", O.Variable->getTLSKind() != VarDecl::TLS_None}});
  return json::Object{{"user", encodeUser(O.Variable, Definitions)},
                      {"regions", std::move(Regions)}};
}

json::Value encodeReplacement(const Replacement &R, const Catalog &Definitions) {
  const char *Kinds[] = {"moved", "retired", "local", "restarted", "overwritten"};
  const VarDecl *V = R.Old.Variable;
  json::Array Entries, Tables, Destructors, Holders;
  for (const Symbol *Held : R.HeldUsers) {
    if (Held->isFunction())
      Entries.push_back(Held->Entry);
    else
      Tables.push_back(json::Array{Held->LinkName, Held->size()});
  }
  for (Symbol *Destructor : R.Destructors)
    Destructors.push_back(Destructor->resolved().Entry);
  for (const VarDecl *Holder : R.UnlinkedHolders)
    Holders.push_back(encodeUser(Holder, Definitions));
  const bool ExtendsTemporaries = R.Old.Regions.size() > 1;
  return json::Object{
      {"fate", Kinds[R.What]},
      {"name",
       jsonText(V->isStaticDataMember() ? V->getQualifiedNameAsString() : V->getNameAsString())},
      {"old", encodeHolder(R.Old, Definitions)},
      {"order",
       V->getASTContext().getSourceManager().getFileLoc(V->getLocation()).getRawEncoding()},
      {"unused_from", R.UnusedFrom},
      {"replaced_after", R.ReplacedAfter},
      {"is_lost_midway", R.IsLostMidway},
      {"was_held", R.WasHeld},
      {"owns_only_memory",
       ownsOnlyMemory(V->getType()) && (!ExtendsTemporaries || R.Destructors.empty())},
      {"owns_threads", ownsThreads(V->getType())},
      {"entries", std::move(Entries)},
      {"tables", std::move(Tables)},
      {"destructors", std::move(Destructors)},
      {"unlinked_holders", std::move(Holders)}};
}

json::Value encodeOverload(const Entity &E, const Catalog &Definitions) {
  SmallVector<std::string> Parameters;
  for (const ParmVarDecl *Parameter : E.Decl->getAsFunction()->parameters())
    Parameters.push_back(
        Parameter->getType().getAsString(E.Decl->getASTContext().getPrintingPolicy()));
  return json::Object{{"name", jsonText(E.name() + "(" + llvm::join(Parameters, ", ") + ")")},
                      {"cell", jsonText(Definitions.cellName(E.Cell))}};
}

json::Array encodeStale(ArrayRef<StaleUse> Stale, const Catalog &Definitions) {
  json::Array Encoded;
  for (const StaleUse &Use : Stale) {
    json::Array Users;
    for (const Entity *User : Use.Users)
      Users.push_back(encodeUser(*User, Definitions));
    Encoded.push_back(
        json::Object{{"name", jsonText(Use.Old->name())}, {"users", std::move(Users)}});
  }
  return Encoded;
}

json::Array takeDiagnostics(DiagnosticLog &Log, CompilerInstance &Compiler) {
  json::Array All;
  for (LoggedDiagnostic &Logged : std::exchange(Log.Entries, {})) {
    json::Array Notes;
    for (StoredDiagnostic &Note : Logged.Notes)
      Notes.push_back(encodeDiagnostic(Compiler, Note, /*HasHint=*/false));
    json::Object Fields = encodeDiagnostic(Compiler, Logged.Main, Logged.Advice.has_value());
    Fields["notes"] = std::move(Notes);
    if (Logged.Advice)
      Fields["hint"] = encodeHint(*Logged.Advice);
    // Looking ahead at an item, and then parsing it, can report the same thing.
    if (json::Value Next = std::move(Fields); All.empty() || All.back() != Next)
      All.push_back(std::move(Next));
    if (Logged.Derails)
      break;
  }
  return All;
}

} // namespace livecxx::protocol
