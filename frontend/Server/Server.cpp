#include "Server/Server.h"

#include "Basic/JSON.h"
#include "CodeGen/LibraryInterop.h"
#include "Interpreter/EarlierFunctions.h"
#include "Interpreter/Imports.h"
#include "Lex/HeaderTracker.h"
#include "Query/Queries.h"
#include "Query/Reflection.h"
#include "Server/KernelHeaders.h"
#include "Server/ProgressReporter.h"
#include "Server/Protocol.h"
#include "Server/Wire.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/FormatVariadic.h"

#include <unistd.h>

using namespace clang;
namespace json = llvm::json;

namespace livecxx {

namespace {

using namespace protocol;

json::Object retryWith(const Cell &C) { return json::Object{{"fixups", encodeFixups(C.Fixups)}}; }

/// Lines for the kernel's log, on where a cell's time went and what was built for it.
class Trace {
public:
  explicit Trace(bool IsOn) : IsOn(IsOn) {}

  void endPhase(StringRef Name) {
    if (!IsOn)
      return;
    const Clock::time_point Now = Clock::now();
    const std::chrono::duration<double, std::milli> Taken = Now - std::exchange(Start, Now);
    Lines.push_back(llvm::formatv("{0} took {1:f1} ms", Name, Taken.count()).str());
  }

  void addCount(StringRef What, size_t Count) {
    if (IsOn && Count)
      Lines.push_back((Twine(Count) + " " + What).str());
  }

  void addPlans(ArrayRef<LinkPlan> Plans) {
    if (IsOn)
      for (const LinkPlan &Plan : Plans)
        Lines.push_back(jsonText("link plan: " + describe(Plan)));
  }

  json::Array Lines;

private:
  using Clock = std::chrono::steady_clock;
  bool IsOn;
  Clock::time_point Start = Clock::now();
};

class Server {
public:
  Server(Frontend &F, int &Socket)
      : F(F), Socket(Socket), Progress(F.sema(), Socket), Precompiled(Socket) {
    F.OnDeclaration = [this](const Decl *D) { Progress.note(D); };
  }

  void answer(const Request &R) {
    Progress.beginRequest();
    F.libraryIncludes().Supplier = flag(R.Fields, "precompiled") ? &Precompiled : nullptr;
    StringRef Operation = text(R.Fields, "op");
    if (Operation == "fork")
      return fork(R);
    if (Operation == "compile")
      return compile(R.Fields);
    if (Operation == "retract")
      return retract(number(R.Fields, "position"));
    query(findQuery(Operation), R.Fields);
  }

private:
  void reply(const json::Value &Answer, StringRef Bytes = {}) {
    transmit(Socket, encode(Answer, Bytes));
  }

  /// The parent takes the next request, and the child sleeps: a child has to fault Clang's code in
  /// again, page by page.
  void fork(const Request &R) {
    Heap.spillIfDue(decodeSpillPolicy(*R.Fields.getObject("spill")));
    if (::fork() <= 0) {
      close(R.Descriptor);
      return;
    }
    close(std::exchange(Socket, R.Descriptor));
    reply(json::Object{{"pid", getpid()}});
    F.headers().changeFolder(text(R.Fields, "folder"));
    F.processorMacros().Policy = decodeHeaderPolicy(*R.Fields.getObject("header_policy"));
    for (const auto &[Path, IsLibrary] : decodeSearchPath(*R.Fields.getArray("include_paths")))
      F.headers().addSearchPath(Path, IsLibrary);
  }

  /// Gives names to types that generated code could not spell.
  void declareAliases(const json::Object &Types) {
    Sema &S = F.sema();
    for (StringRef Name : llvm::make_first_range(Types)) {
      const json::Object *Description = Types.getObject(Name);
      QualType T = Description
                       ? generatedType(F, *Description)
                       : QualType::getFromOpaquePtr(reinterpret_cast<void *>(number(Types, Name)));
      auto *Alias =
          TypedefDecl::Create(S.Context, S.CurContext, {}, {}, &S.Context.Idents.get(Name),
                              S.Context.getTrivialTypeSourceInfo(T));
      Alias->setImplicit();
      S.PushOnScopeChains(Alias, S.TUScope);
    }
  }

  void retract(unsigned Position) {
    const bool StayReleased = F.retract(Last, Position);
    reply(json::Object{{"stale", stale(Last)}, {"stay_released", StayReleased}});
  }

  void query(Query Asked, const json::Object &Fields) {
    LIVECXX_ASSERT(Asked, "a request of an unknown kind");
    F.Probe.Fixups = decodeFixups(*Fields.getArray("fixups"));
    json::Value Answer = Asked(F, Fields);
    reply(F.Probe.NeedsRetry ? retryWith(F.Probe) : json::Object{{"answer", std::move(Answer)}});
  }

  void compile(const json::Object &Fields) {
    Trace Log(flag(Fields, "trace"));
    Cell C{text(Fields, "name").str(), text(Fields, "code").str(),
           decodeFixups(*Fields.getArray("fixups"))};
    C.Source = {text(Fields, "origin").str(), flag(Fields, "is_file")};
    C.IsHelper = flag(Fields, "helper");
    C.CodeOptions = Fields.getString("code_options");
    C.IsTimed = flag(Fields, "timed");
    C.CachePrefix = Fields.getString("instance_cache").value_or("");
    C.Exports = texts(Fields, "exports");
    for (const json::Value &Name : *Fields.getArray("delete")) {
      const SmallVector<Entity *> Found = F.entitiesCalled(*Name.getAsString());
      if (Found.empty())
        return reply(json::Object{{"undefined", Name}});
      llvm::append_range(C.Deleted, Found);
    }
    C.IsEdit = flag(Fields, "is_edit");
    C.IsProgram = flag(Fields, "is_program");
    C.IsTest = flag(Fields, "is_test");
    if (const json::Array *Bounds = Fields.getArray("bounds"))
      for (const json::Value &Each : *Bounds)
        C.Bounds[number(*Each.getAsObject(), "offset")] = number(*Each.getAsObject(), "value");
    if (Last.RunsMain)
      C.AfterMainOf = Last.Name;
    if (const json::Array *Moved = Fields.getArray("moved"))
      outdateImports(F, *Moved);
    declareAliases(*Fields.getObject("types"));
    F.compiler().getLangOpts().AccessControl = HasAccessControl && !flag(Fields, "sees_private");
    // Clang's recovery from an error can crash, and the error is then what the user needs to see.
    if (!llvm::CrashRecoveryContext().RunSafely([&] { F.parse(C); }) && !F.log().getNumErrors())
      _exit(EXIT_FAILURE);
    F.compiler().getLangOpts().AccessControl = HasAccessControl;
    if (C.NeedsRetry)
      return reply(retryWith(C));
    if (const json::Array *Moved = Fields.getArray("moved"); Moved && !Moved->empty())
      F.instantiateSkipped();
    Log.endPhase("parsing");
    Log.addCount("bodies are skipped, as their code is cached", F.instanceCache().countSkipped());
    if (C.IsEdit && !F.sema().getDiagnostics().hasErrorOccurred())
      separateRetiredImports(F, C);

    LinkPolicy Policy = decodePolicy(*Fields.getObject("policy"));
    // A listing is to show only the cell's own code.
    if (!flag(Fields, "everything") &&
        std::exchange(Checks, Policy.Checks).value_or(Policy.Checks) != Policy.Checks) {
      F.instantiateSkipped();
      F.store().outdateFunctions();
    }
    if (!flag(Fields, "members"))
      C.Members.clear();
    if (std::optional<StringRef> Name = Fields.getString("show"))
      addFunctionsCalled(F, C, *Name);
    if (C.CodeOptions)
      renewCodeOptions(F, C);
    std::optional<Schedule> Planned;
    if (!F.sema().getDiagnostics().hasErrorOccurred())
      Planned = F.schedule(C, Policy, flag(Fields, "everything"));
    json::Object Answer{{"diagnostics", takeDiagnostics(F.log(), F.compiler())}};
    const std::vector<ClingPragmas::Request> Pragmas = F.pragmas().take();
    Answer["pragmas"] = json::Array(llvm::map_range(Pragmas, encodePragma));
    if (!Planned)
      return reply(std::move(Answer));
    passOnPlainNames(F, C);
    Log.endPhase("generating code");

    std::string Bitcode;
    for (const Phase &Each : Planned->Phases) {
      Log.addPlans(Each.Plans);
      for (const Unit &U : Each.Units)
        Bitcode += U.Bitcode;
    }
    Answer["phases"] = json::Array(llvm::map_range(Planned->Phases, encodePhase));
    addObjects(Answer, *Planned, flag(Fields, "holders"));
    if (C.IsEdit)
      F.headers().forgetOutdated();
    if (std::optional<json::Object> Digests = F.headers().digests())
      Answer["headers"] = std::move(*Digests);
    Answer["inclusions"] = encodeInclusions(F.libraryIncludes());
    Answer["printing"] = F.printers().revision();
    Answer["stale"] = stale(C);
    Answer["rivals"] = json::Array(llvm::map_range(
        C.Rivals, [&](const Entity *E) { return encodeOverload(*E, F.catalog()); }));
    json::Object Exports;
    for (const std::string &Name : C.Exports)
      Exports[Name] = exportedName(*F.store().find(Name)).str();
    Answer["exports"] = std::move(Exports);
    Answer["trace"] = std::move(Log.Lines);
    reply(std::move(Answer), Bitcode);
    if (!C.IsHelper)
      Last = std::move(C);
  }

  /// Adds what the kernel needs to destroy old objects. It may have some from earlier cells.
  void addObjects(json::Object &Answer, const Schedule &Planned, bool WantsHolders) {
    json::Array Replacements, Holders;
    for (const Replacement &Each : Planned.Replacements) {
      Replacements.push_back(encodeReplacement(Each, F.catalog()));
      WantsHolders |= Each.What != Replacement::Overwritten;
    }
    if (WantsHolders)
      for (const LinkedObject &Each : F.objects().holders())
        Holders.push_back(encodeHolder(Each, F.catalog()));
    Answer["replacements"] = std::move(Replacements);
    Answer["holders"] = std::move(Holders);
    Answer["settled_after"] = Planned.SettledAfter;
    Answer["generation"] = F.abiTags().generation();
  }

  json::Array stale(const Cell &C) {
    return encodeStale(findStaleUsers(C, F.catalog()), F.catalog());
  }

  Frontend &F;
  int &Socket;
  const bool HasAccessControl = F.compiler().getLangOpts().AccessControl;
  ProgressReporter Progress;
  KernelHeaders Precompiled;
  /// The last cell of the user's.
  Cell Last;
  /// What the code that is linked was built with, once there is any.
  std::optional<CheckPolicy> Checks;
  HeapSpiller Heap;
};

} // namespace

void serve(Frontend &F, int &Socket) {
  llvm::CrashRecoveryContext::Enable();
  Server S(F, Socket);
  while (std::optional<Request> R = receive(Socket))
    S.answer(*R);
}

} // namespace livecxx
