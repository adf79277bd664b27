#include "Server/KernelHeaders.h"

#include "Basic/JSON.h"
#include "Server/Protocol.h"
#include "Server/Wire.h"

#include <unistd.h>

using namespace clang;
namespace json = llvm::json;

namespace livecxx {

using namespace protocol;

void KernelHeaders::tell(llvm::StringRef Aside, json::Object Fields) {
  Fields["aside"] = Aside;
  transmit(Socket, encode(std::move(Fields)));
}

std::vector<HeaderOffer> KernelHeaders::offers(llvm::StringRef Name, llvm::StringRef Path) {
  tell("offers", json::Object{{"name", Name}, {"path", Path}});
  const std::optional<Request> Answer = receive(Socket);
  if (!Answer)
    _exit(EXIT_FAILURE);
  std::vector<HeaderOffer> Offers;
  for (const json::Value &Each : *Answer->Fields.getArray("offers")) {
    const json::Object &Fields = *Each.getAsObject();
    auto SetOf = [&](llvm::StringRef Key) {
      const std::vector<std::string> Members = texts(Fields, Key);
      return std::set<std::string>(Members.begin(), Members.end());
    };
    Offers.push_back({text(Fields, "file").str(), text(Fields, "parent").str(), SetOf("macros"),
                      SetOf("directives")});
  }
  return Offers;
}

void KernelHeaders::take(llvm::StringRef File) { tell("take", json::Object{{"file", File}}); }

void KernelHeaders::decline(llvm::StringRef File, llvm::StringRef Obstacle) {
  tell("decline", json::Object{{"file", File}, {"obstacle", jsonText(Obstacle)}});
}

void KernelHeaders::reject(llvm::StringRef File, llvm::StringRef Obstacle) {
  tell("reject", json::Object{{"file", File}, {"obstacle", jsonText(Obstacle)}});
  _exit(EXIT_SUCCESS);
}

json::Array encodeInclusions(const LibraryIncludes &Includes) {
  json::Array All;
  if (Includes.ofCell().empty())
    return All;
  for (const LibraryIncludes::Inclusion &Each : Includes.all())
    if (Each.Directives)
      All.push_back(json::Object{{"name", Each.Name},
                                 {"path", Each.Path},
                                 {"tokens", Each.Tokens},
                                 {"macros", json::Array(Each.Macros)},
                                 {"directives", json::Array(*Each.Directives)},
                                 {"is_new", &Each >= Includes.ofCell().begin()}});
  return All;
}

} // namespace livecxx
