#include "Lex/HeaderTracker.h"

#include "Basic/Internals.h"
#include "Basic/JSON.h"
#include "Basic/LayoutGraph.h"

#include "clang/Lex/HeaderSearch.h"

using namespace clang;
namespace vfs = llvm::vfs;

namespace livecxx {
namespace {

/// A cell is preprocessed before it is parsed, so only its text tells what a directive is inside.
std::optional<std::vector<std::string>> scopesAround(SourceLocation Hash, const Preprocessor &PP) {
  const SourceManager &SM = PP.getSourceManager();
  const auto [File, End] = SM.getDecomposedLoc(Hash);
  Lexer Text(File, SM.getBufferOrFake(File), SM, PP.getLangOpts());
  std::vector<std::string> Scopes;
  std::string Item;
  bool InDirective = false;
  Token Next;
  while (!Text.LexFromRawLexer(Next) && SM.getFileOffset(Next.getLocation()) < End) {
    if (Next.isAtStartOfLine())
      InDirective = Next.is(tok::hash);
    if (InDirective)
      continue;
    if (Next.is(tok::l_brace))
      Scopes.push_back(Item);
    else if (Next.is(tok::r_brace) && !Scopes.empty())
      Scopes.pop_back();
    if (Next.isOneOf(tok::l_brace, tok::r_brace, tok::semi))
      Item.clear();
    else
      Item += PP.getSpelling(Next) + " ";
  }
  auto CanBeReopened = [](StringRef Scope) {
    return Scope.starts_with("namespace ") || Scope.starts_with("inline namespace ") ||
           Scope == "extern \"C\" " || Scope == "extern \"C++\" ";
  };
  if (!Item.empty() || !llvm::all_of(Scopes, CanBeReopened))
    return {};
  return Scopes;
}

} // namespace

void HeaderTracker::changeFolder(StringRef Path) {
  if (Path == Folder || llvm::sys::fs::set_current_path(Path))
    return;
  Folder = Path;
  internals::forgetRelativePaths(PP.getFileManager());
}

void HeaderTracker::addSearchPath(StringRef Path, bool IsLibrary) {
  if (SearchPaths.contains(Path))
    return;
  internals::forgetSearches(PP);
  if (OptionalDirectoryEntryRef Found = PP.getFileManager().getOptionalDirectoryRef(Path)) {
    SearchPaths.insert(Path);
    DirectoryLookup Lookup(*Found, IsLibrary ? SrcMgr::C_System : SrcMgr::C_User, false);
    PP.getHeaderSearchInfo().AddSearchPath(Lookup, /*isAngled=*/true);
  }
}

void HeaderTracker::refresh() {
  internals::forgetSearches(PP);
  for (auto &[Path, H] : Known) {
    if (!H.File)
      continue;
    // Times are too coarse: a header can be written twice within one tick of the file system.
    auto Read = PP.getSourceManager().getMemoryBufferForFileOrNone(*H.File);
    auto OnDisk = PP.getFileManager().getVirtualFileSystem().getBufferForFile(Path);
    if (!Read || !OnDisk || Read->getBuffer() != (*OnDisk)->getBuffer())
      outdate(H);
  }
}

void HeaderTracker::outdate(Header &H) {
  if (!H.File)
    return;
  internals::forgetFile(PP.getFileManager(), std::exchange(H.File, std::nullopt)->getFileEntry());
  for (Header *Includer : H.Includers.takeVector())
    outdate(*Includer);
}

HeaderTracker::Header *HeaderTracker::headerAt(SourceLocation Loc) const {
  SourceManager &SM = PP.getSourceManager();
  return ByFile.lookup(SM.getFileEntryForID(SM.getFileID(Loc)));
}

bool HeaderTracker::wasReadAgain(SourceLocation Loc) const {
  return ReadAgain.contains(headerAt(PP.getSourceManager().getExpansionLoc(Loc)));
}

void HeaderTracker::InclusionDirective(SourceLocation Hash, const Token &, StringRef, bool,
                                       CharSourceRange, OptionalFileEntryRef File, StringRef,
                                       StringRef, const Module *, bool,
                                       SrcMgr::CharacteristicKind Kind) {
  if (!File || SrcMgr::isSystem(Kind))
    return;
  Header *&H = ByFile[&File->getFileEntry()];
  if (!H) {
    SmallString<128> Path;
    if (llvm::sys::fs::real_path(File->getName(), Path))
      return;
    auto [Entry, IsNew] = Known.try_emplace(Path);
    H = &Entry->second;
    if (!IsNew)
      ReadAgain.insert(H);
    H->File = File;
    H->Path = Entry->getKey();
    auto Text = PP.getSourceManager().getMemoryBufferForFileOrNone(*File);
    H->Digest = Text ? digestOf(Text->getBuffer()) : "";
    HasNews = true;
    // The old version's macros go, or its include guard would keep the new one out.
    for (auto [Name, Macro] : std::exchange(H->Macros, {}))
      if (PP.getMacroInfo(Name) == Macro)
        PP.appendMacroDirective(Name,
                                new (PP.getPreprocessorAllocator()) UndefMacroDirective(Hash));
  }
  if (Header *Includer = headerAt(Hash))
    H->Includers.insert(Includer);
  else if (!Inclusions.contains(H))
    Inclusions[H] = {H->Path.str(), scopesAround(Hash, PP)};
}

std::vector<HeaderTracker::Inclusion> HeaderTracker::outdatedInclusions() const {
  std::vector<Inclusion> All;
  for (const auto &[H, Each] : Inclusions)
    if (!H->File && !H->Digest.empty())
      All.push_back(Each);
  return All;
}

void HeaderTracker::forgetOutdated() {
  HasNews = true;
  for (auto &[Path, H] : Known)
    if (!H.File)
      H.Digest.clear();
}

std::optional<llvm::json::Object> HeaderTracker::digests() const {
  if (!HasNews)
    return {};
  llvm::json::Object All;
  for (const auto &[Path, H] : Known)
    if (!H.Digest.empty())
      All[jsonText(Path)] = H.Digest;
  return All;
}

void HeaderTracker::MacroDefined(const Token &Name, const MacroDirective *Directive) {
  if (Header *H = headerAt(Name.getLocation()))
    H->Macros.emplace_back(Name.getIdentifierInfo(), Directive->getMacroInfo());
}

IntrusiveRefCntPtr<vfs::FileSystem> regularFiles() {
  struct NotRegular : std::error_category {
    const char *name() const noexcept override { return "livecxx"; }
    std::string message(int) const override { return "it is not a regular file"; }
  };
  struct RegularFiles : vfs::ProxyFileSystem {
    using ProxyFileSystem::ProxyFileSystem;
    llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &Path) override {
      static NotRegular Category;
      if (auto Status = status(Path); Status && Status->isOther())
        return std::error_code(1, Category);
      return ProxyFileSystem::openFileForRead(Path);
    }
  };
  return llvm::makeIntrusiveRefCnt<RegularFiles>(vfs::getRealFileSystem());
}

} // namespace livecxx
