#include "Query/Queries.h"

#include "llvm/ADT/StringSwitch.h"

namespace livecxx {

Query findQuery(llvm::StringRef Name) {
  return llvm::StringSwitch<Query>(Name)
      .Case("declarations", describeDeclarations)
      .Case("definitions", findDefinitions)
      .Case("describe_types", describeTypes)
      .Case("frame_tables", describeFrames)
      .Case("complete", complete)
      .Case("inspect", inspect)
      .Case("entities", listEntities)
      .Case("is_declared", isDeclared)
      .Case("layout", layOut)
      .Case("discarded_values", findDiscardedValues)
      .Case("items", listItems)
      .Case("origins", listOrigins)
      .Case("headers", findHeaders)
      .Case("look_up", lookUpName)
      .Case("names", listNames)
      .Case("signatures", listDeclarations)
      .Case("describe", describeClass)
      .Case("current_thunks", listCurrentThunks)
      .Case("imports", describeImports)
      .Case("outdated_inclusions", listOutdatedInclusions)
      .Default(nullptr);
}

clang::Decl *parseProbe(Frontend &F, const llvm::Twine &Code) {
  F.Probe.Code = Code.str();
  const size_t Earlier = F.catalog().items().size();
  F.parse(F.Probe);
  const auto &Items = F.catalog().items();
  if (F.compiler().getDiagnostics().hasErrorOccurred() || Items.size() != Earlier + 1)
    return nullptr;
  return Items.back().Decls.empty() ? nullptr : Items.back().Decls.back();
}

} // namespace livecxx
