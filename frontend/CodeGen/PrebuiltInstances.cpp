#include "CodeGen/PrebuiltInstances.h"

#include "Basic/DeclTraits.h"

#include "llvm/Object/ELFObjectFile.h"

using namespace clang;
namespace object = llvm::object;

namespace livecxx {

PrebuiltInstances::PrebuiltInstances(StringRef Path) {
  auto File = llvm::MemoryBuffer::getFile(Path);
  if (!File)
    return;
  auto Library = llvm::cantFail(object::ELF64LEObjectFile::create(**File));
  for (const object::ELFSymbolRef &Symbol : Library.getDynamicSymbolIterators())
    if (Symbol.getELFType() == llvm::ELF::STT_FUNC && Symbol.getSize())
      Functions.insert(llvm::cantFail(Symbol.getName()));
}

void PrebuiltInstances::review(const Decl *D) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  if (Function && Function->isReplaceableGlobalAllocationFunction() && isInUserCode(D))
    Functions.clear();
}

} // namespace livecxx
