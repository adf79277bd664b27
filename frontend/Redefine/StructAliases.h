// C code names a struct through `typedef struct node Node;`, which must come before the struct if
// that has a `Node *`. Were the typedef to go stale with the struct, running its cell again would
// only give it the old struct once more. So it moves on to the new one by itself.

#pragma once

#include "Basic/Catalog.h"

namespace livecxx {

class StructAliases {
public:
  /// Finds the other cells' typedefs of `Struct`, or of pointers to it, if that is a struct of C.
  StructAliases(clang::Sema &S, Catalog &Definitions, const Entity &Struct);

  /// Once the struct is retired, declares its tag afresh, and each typedef again with that.
  void renew(llvm::function_ref<void(Entity &)> Retire) const;

private:
  clang::Sema &S;
  Catalog &Definitions;
  const clang::RecordDecl *Old;
  llvm::SmallVector<Entity *, 2> Aliases;
};

} // namespace livecxx
