#include "Interpreter/Prelude.h"

#include "Redefine/Specialisations.h"

#include "clang/Frontend/FrontendActions.h"
#include "clang/Frontend/MultiplexConsumer.h"

using namespace clang;

namespace livecxx {
namespace {

/// -fpch-instantiate-templates leaves out virtual functions, and each session's first cell would
/// pay for those of <format>.
class Finisher : public ASTConsumer {
public:
  explicit Finisher(CompilerInstance &Compiler) : Compiler(Compiler) {}
  void HandleTranslationUnit(ASTContext &) override { finishInstantiations(Compiler.getSema()); }

private:
  CompilerInstance &Compiler;
};

struct PrecompileAction : GeneratePCHAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &Compiler,
                                                 StringRef File) override {
    std::vector<std::unique_ptr<ASTConsumer>> Consumers;
    Consumers.push_back(std::make_unique<Finisher>(Compiler));
    Consumers.push_back(GeneratePCHAction::CreateASTConsumer(Compiler, File));
    return Consumers.back() ? std::make_unique<MultiplexConsumer>(std::move(Consumers)) : nullptr;
  }
};

} // namespace

bool precompile(CompilerInstance &Compiler) {
  PrecompileAction Action;
  return Compiler.ExecuteAction(Action);
}

} // namespace livecxx
