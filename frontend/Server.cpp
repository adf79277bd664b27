#include "Server.h"

#include "Capture.h"
#include "Diagnostics.h"
#include "Headers.h"
#include "Queries.h"
#include "Redefinitions.h"
#include "Scheduler.h"
#include "Wire.h"

#include "llvm/Support/CrashRecoveryContext.h"

#include <unistd.h>

using namespace clang;
namespace json = llvm::json;

namespace livecxx {

// The kernel is part of this program, so a request that lacks a field is a fault, and ends a fork.
namespace {

StringRef text(const json::Object &Fields, StringRef Key) { return Fields.getString(Key).value(); }
uint64_t number(const json::Value &Value) { return Value.getAsUINT64().value(); }
uint64_t number(const json::Object &Fields, StringRef Key) { return number(*Fields.get(Key)); }

std::vector<Mend> decodeMends(const json::Object &Fields) {
  std::vector<Mend> Mends;
  for (const json::Value &Entry : *Fields.getArray("mends")) {
    const json::Array &M = *Entry.getAsArray();
    Mends.push_back({Mend::Kind(number(M[0])), unsigned(number(M[1])), number(M[2])});
  }
  return Mends;
}

LinkPolicy decodePolicy(const json::Object &Fields) {
  return {number(Fields, "level"),        number(Fields, "copy_limit"),
          number(Fields, "import_limit"), number(Fields, "storage_limit"),
          number(Fields, "share_size"),   number(Fields, "most_shares")};
}

json::Object encodeMends(const Cell &C) {
  json::Array Mends;
  for (const Mend &M : C.Mends)
    Mends.push_back(json::Array{int(M.What), M.Token, M.Subject});
  return json::Object{{"mends", std::move(Mends)}};
}

class Server {
public:
  Server(Frontend &F, int &Socket) : F(F), Socket(Socket) {}

  void answer(const Request &R) {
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

  /// The child is the one that sleeps. It would have to map Clang's code again, page by page.
  void fork(const Request &R) {
    if (::fork() <= 0) {
      close(R.Descriptor);
      return;
    }
    close(std::exchange(Socket, R.Descriptor));
    reply(json::Object{{"pid", getpid()}});
    F.headers().changeFolder(text(R.Fields, "folder"));
    for (const json::Value &Entry : *R.Fields.getArray("include_paths")) {
      const json::Object &Folder = *Entry.getAsObject();
      F.headers().addSearchPath(text(Folder, "path"), Folder.getBoolean("is_library").value());
    }
  }

  /// Gives names to types that generated code could not spell.
  void declareAliases(const json::Object &Types) {
    Sema &S = F.sema();
    for (const auto &[Name, ID] : Types) {
      QualType T = QualType::getFromOpaquePtr(reinterpret_cast<void *>(number(ID)));
      auto *Alias =
          TypedefDecl::Create(S.Context, S.CurContext, {}, {}, &S.Context.Idents.get(Name),
                              S.Context.getTrivialTypeSourceInfo(T));
      Alias->setImplicit();
      S.PushOnScopeChains(Alias, S.TUScope);
    }
  }

  void retract(unsigned Position) {
    F.redefinitions().retract(Last, Position);
    reply(json::Object{{"stale", F.redefinitions().describeStale(Last)}});
  }

  void query(Query Asked, const json::Object &Fields) {
    F.Probe.Mends = decodeMends(Fields);
    json::Value Answer = Asked(F, Fields);
    reply(F.Probe.Mended ? encodeMends(F.Probe) : json::Object{{"answer", std::move(Answer)}});
  }

  void compile(const json::Object &Fields) {
    Cell C{text(Fields, "name").str(), text(Fields, "code").str(), decodeMends(Fields)};
    declareAliases(*Fields.getObject("types"));
    // Clang's recovery from an error can crash, and the error is then what the user needs to see.
    if (!llvm::CrashRecoveryContext().RunSafely([&] { F.parse(C); }) && !F.log().getNumErrors())
      _exit(EXIT_FAILURE);
    if (C.Mended)
      return reply(encodeMends(C));

    LinkPolicy Policy = decodePolicy(*Fields.getObject("policy"));
    if (!Fields.getBoolean("members").value_or(false))
      C.Members.clear();
    std::optional<Schedule> Planned;
    if (!F.sema().getDiagnostics().hasErrorOccurred())
      Planned = F.scheduler().schedule(C, Policy, Fields.getBoolean("everything").value());
    json::Object Answer{{"diagnostics", F.log().take(F.compiler())}};
    if (!Planned)
      return reply(std::move(Answer));

    std::string Bitcode;
    json::Array Units;
    for (Unit &U : Planned->Units) {
      Bitcode += U.Bitcode;
      Units.push_back(json::Object{{"size", U.Bitcode.size()},
                                   {"level", U.Level},
                                   {"storage", std::move(U.Storage)},
                                   {"patches", std::move(U.Patches)}});
    }
    Answer["units"] = std::move(Units);
    Answer["printing"] = printingRevision();
    Answer["steps"] = std::move(Planned->Steps);
    Answer["stale"] = F.redefinitions().describeStale(C);
    reply(std::move(Answer), Bitcode);
    if (!Fields.getBoolean("helper").value())
      Last = std::move(C);
  }

  Frontend &F;
  int &Socket;
  /// The last cell of the user's.
  Cell Last;
};

} // namespace

void serve(Frontend &F, int &Socket) {
  llvm::CrashRecoveryContext::Enable();
  Server S(F, Socket);
  while (std::optional<Request> R = receive(Socket))
    S.answer(*R);
}

} // namespace livecxx
