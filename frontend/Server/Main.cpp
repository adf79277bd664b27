// livecxx-frontend MEMORY_LIMIT INSTANCES_LIBRARY DRIVER_ARGUMENT...
//
// If the arguments ask for a precompiled header, this builds it. Otherwise it starts a session and
// serves it (Server.h). Either way it first says {pid, ready, diagnostics} on descriptor 3.
//
// With --source for INSTANCES_LIBRARY, it answers one request by compiling its input file. With
// --header, it answers {name, text, include_paths, header_policy} by precompiling that text.

#include "Basic/JSON.h"
#include "Interpreter/Prelude.h"
#include "Lex/HeaderTracker.h"
#include "Server/Protocol.h"
#include "Server/Server.h"
#include "Server/Wire.h"
#include "Source/HeaderCompiler.h"
#include "Source/SourceCompiler.h"

#include "clang/Basic/Stack.h"
#include "clang/Driver/CreateInvocationFromArgs.h"

#include <csignal>
#include <sys/resource.h>
#include <unistd.h>

using namespace clang;
using namespace livecxx;

namespace {

int Socket = 3;

void limit(int Resource, rlim_t Most) {
  rlimit Limit;
  getrlimit(Resource, &Limit);
  Limit.rlim_cur = std::min(Most, Limit.rlim_max);
  setrlimit(Resource, &Limit);
}

void limitMemory(rlim_t Bytes) {
  static const std::string Exhausted = encode(llvm::json::Object{{"exhausted", true}});
  static constexpr auto GiveUp = [] {
    transmit(Socket, Exhausted);
    _exit(EXIT_FAILURE);
  };
  std::set_new_handler(GiveUp);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { GiveUp(); });
  limit(RLIMIT_DATA, Bytes);
}

void reportFatalError(void *, const char *Reason, bool) {
  transmit(Socket, encode(llvm::json::Object{{"fatal", jsonText(Reason)}}));
  _exit(EXIT_FAILURE);
}

void serveSource(CompilerInstance &Compiler, DiagnosticLog &Log) {
  if (!receive(Socket))
    return;
  CompiledSource Source = compileSource(Compiler);
  Source.Description["diagnostics"] = protocol::takeDiagnostics(Log, Compiler);
  transmit(Socket, encode(std::move(Source.Description), Source.Bitcode));
}

void serveHeader(CompilerInstance &Compiler) {
  using namespace protocol;
  const std::optional<Request> Asked = receive(Socket);
  if (!Asked)
    return;
  const llvm::json::Object &Fields = Asked->Fields;
  const HeaderJob Job{text(Fields, "text").str(), text(Fields, "name").str(),
                      decodeSearchPath(*Fields.getArray("include_paths")),
                      decodeHeaderPolicy(*Fields.getObject("header_policy"))};
  transmit(Socket, encode(compileHeader(Compiler, Job)));
}

} // namespace

int main(int Count, const char **Arguments) {
  if (Count < 4) {
    llvm::errs() << "livecxx-frontend is started by the livecxx kernel.\n";
    return EXIT_FAILURE;
  }
  noteBottomOfStack();
  limitMemory(std::strtoull(Arguments[1], nullptr, 10));
  llvm::install_fatal_error_handler(reportFatalError);
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_STACK, 64 << 20); // Clang recurses on long chains of operators.
  std::signal(SIGCHLD, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN); // A write past `ulimit -f` is to fail, and not to end a snapshot.

  DiagnosticLog Log;
  DiagnosticOptions Defaults;
  auto Files = regularFiles();
  CreateInvocationOptions Options{
      CompilerInstance::createDiagnostics(*Files, Defaults, &Log, false), Files};
  std::shared_ptr<CompilerInvocation> Invocation =
      createInvocation({Arguments + 3, Arguments + Count}, Options);
  bool Ready = Invocation && !Log.getNumErrors();
  CompilerInstance Compiler(Ready ? Invocation : std::make_shared<CompilerInvocation>());
  Compiler.setVirtualFileSystem(Files);
  Compiler.createDiagnostics(&Log, /*ShouldOwnClient=*/false);
  Compiler.setVerboseOutputStream(llvm::nulls());

  Frontend *F = nullptr;
  const bool IsForSource = StringRef(Arguments[2]) == "--source";
  const bool IsForHeader = StringRef(Arguments[2]) == "--header";
  if (Ready && !IsForSource && !IsForHeader) {
    if (Compiler.getFrontendOpts().ProgramAction == frontend::GeneratePCH)
      Ready = precompile(Compiler);
    else
      Ready = (F = Frontend::create(Compiler, Log, Arguments[2]));
  }
  transmit(Socket,
           encode(llvm::json::Object{{"pid", getpid()},
                                     {"ready", Ready},
                                     {"diagnostics", protocol::takeDiagnostics(Log, Compiler)}}));
  if (F)
    serve(*F, Socket);
  else if (Ready && IsForSource)
    serveSource(Compiler, Log);
  else if (Ready && IsForHeader)
    serveHeader(Compiler);
  _exit(EXIT_SUCCESS);
}
