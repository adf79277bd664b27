#include "Source/AssemblerInputs.h"

#include "Basic/LayoutGraph.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace livecxx {
namespace {

std::string pinned(StringRef Assembly, vfs::FileSystem &Files) {
  static const Regex Directive(R"re(\.(incbin|include)[ \t]*"([^"]+)")re");
  std::string Out, Digests;
  for (SmallVector<StringRef> Match; Directive.match(Assembly, &Match);) {
    SmallString<256> Path = Match[2];
    Files.makeAbsolute(Path);
    if (auto Contents = Files.getBufferForFile(Path))
      Digests += "\n# " + digestOf((*Contents)->getBuffer());
    Out.append(Assembly.begin(), Match[2].begin()).append(Path.str());
    Assembly = Assembly.drop_front(Match[2].end() - Assembly.begin());
  }
  return Out + Assembly.str() + Digests;
}

} // namespace

void pinAssemblerInputs(Module &M, vfs::FileSystem &Files) {
  M.setModuleInlineAsm(pinned(M.getModuleInlineAsm(), Files));
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isInlineAsm()) {
        auto *Old = cast<InlineAsm>(Call->getCalledOperand());
        Call->setCalledOperand(InlineAsm::get(
            Old->getFunctionType(), pinned(Old->getAsmString(), Files), Old->getConstraintString(),
            Old->hasSideEffects(), Old->isAlignStack(), Old->getDialect(), Old->canThrow()));
      }
}

} // namespace livecxx
