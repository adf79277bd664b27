#include "Lex/InputDigests.h"

#include "llvm/Support/xxhash.h"

#include <chrono>

using namespace clang;

namespace livecxx {

void InputDigests::note(StringRef Name, uint64_t Value) {
  Digests.insert(llvm::xxh3_64bits((Name + ":" + Twine(Value)).str()));
  ++Count;
}

/// No other session will have the same digests.
void InputDigests::noteUnrepeatable() {
  note("", std::chrono::system_clock::now().time_since_epoch().count());
}

void InputDigests::LexedFileChanged(FileID File, LexedFileChangeReason Reason,
                                    SrcMgr::CharacteristicKind Kind, FileID, SourceLocation) {
  const SourceManager &SM = PP.getSourceManager();
  // The main file includes each cell, and nothing includes the predefined macros.
  const SourceLocation From = SM.getIncludeLoc(File);
  if (Reason != LexedFileChangeReason::EnterFile || From.isInvalid() ||
      SM.isWrittenInMainFile(From))
    return;
  if (OptionalFileEntryRef Header = SM.getFileEntryRefForID(File))
    note(Header->getName(), llvm::xxh3_64bits(SM.getBufferOrFake(File).getBuffer()) + Kind);
}

void InputDigests::HasInclude(SourceLocation, StringRef Name, bool, OptionalFileEntryRef File,
                              SrcMgr::CharacteristicKind) {
  note(Name, File.has_value());
}

void InputDigests::MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange,
                                const MacroArgs *) {
  if (const MacroInfo *Info = Macro.getMacroInfo();
      Info && Info->isBuiltinMacro() &&
      llvm::is_contained({"__DATE__", "__TIME__", "__TIMESTAMP__"},
                         Name.getIdentifierInfo()->getName()))
    noteUnrepeatable();
}

} // namespace livecxx
