#include "Queries.h"
#include "Assist.h"
#include "Symbols.h"
#include "Types.h"

#include "llvm/ADT/StringSwitch.h"

namespace livecxx {

Query findQuery(llvm::StringRef Name) {
  return llvm::StringSwitch<Query>(Name)
      // Each is described beside its declaration.
      .Case("declarations", describeDeclarations)
      .Case("describe_types", describeTypes)
      .Case("complete", complete)
      .Case("inspect", inspect)
      .Case("entities", listEntities)
      .Case("is_declared", isDeclared)
      .Case("layout", layOut)
      .Case("discarded_values", findDiscardedValues)
      .Case("items", listItems)
      .Case("headers", findHeaders)
      .Default(nullptr);
}

} // namespace livecxx
