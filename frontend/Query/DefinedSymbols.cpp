// Tells which of the symbols that a library lacks the cells define.

#include "Query/Queries.h"

namespace json = llvm::json;

namespace livecxx {

json::Value findDefinitions(Frontend &F, const json::Object &Request) {
  json::Object Kinds;
  for (const json::Value &Name : *Request.getArray("symbols"))
    if (const Symbol *S = F.store().find(*Name.getAsString());
        S && !S->isExternal() && !S->Definition->isThreadLocal())
      Kinds[Name.getAsString()->str()] = S->isFunction();
  return Kinds;
}

} // namespace livecxx
