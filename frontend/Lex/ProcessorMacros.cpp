#include "Lex/ProcessorMacros.h"

#include "clang/Basic/MacroBuilder.h"
#include "clang/Basic/TargetInfo.h"

using namespace clang;

namespace livecxx {
namespace {

llvm::SetVector<IdentifierInfo *> macrosOf(const TargetInfo &Target, Preprocessor &PP) {
  std::string Lines;
  llvm::raw_string_ostream Out(Lines);
  MacroBuilder Builder(Out);
  Target.getTargetDefines(PP.getLangOpts(), Builder);
  llvm::SetVector<IdentifierInfo *> Names;
  for (StringRef Line : llvm::split(Lines, '\n'))
    if (Line.consume_front("#define "))
      Names.insert(PP.getIdentifierInfo(Line.split(' ').first));
  return Names;
}

void defineNumber(Preprocessor &PP, StringRef Name, StringRef Digits, SourceLocation Loc) {
  Token Number;
  Number.startToken();
  Number.setKind(tok::numeric_constant);
  PP.CreateString(Digits, Number);
  MacroInfo *Macro = PP.AllocateMacroInfo(Loc);
  Macro->setDefinitionEndLoc(Loc);
  Macro->setTokens(Number, PP.getPreprocessorAllocator());
  PP.appendDefMacroDirective(PP.getIdentifierInfo(Name), Macro);
}

} // namespace

void ProcessorMacros::FileChanged(SourceLocation Loc, FileChangeReason Reason,
                                  SrcMgr::CharacteristicKind, FileID) {
  if (Reason == EnterFile || Reason == ExitFile)
    setHidden(!seesProcessor(Loc), Loc);
}

void ProcessorMacros::setHidden(bool Hide, SourceLocation Loc) {
  if (std::exchange(AreHidden, Hide) == Hide)
    return;
  if (!AreHidden) {
    for (auto [Name, Macro] : std::exchange(Hidden, {}))
      if (!PP.getMacroInfo(Name))
        PP.appendDefMacroDirective(Name, Macro, Loc);
    return;
  }
  for (IdentifierInfo *Name : names())
    if (MacroInfo *Macro = PP.getMacroInfo(Name)) {
      Hidden.emplace_back(Name, Macro);
      PP.appendMacroDirective(Name, new (PP.getPreprocessorAllocator()) UndefMacroDirective(Loc));
    }
}

bool ProcessorMacros::seesProcessor(SourceLocation Loc) {
  const SourceManager &SM = PP.getSourceManager();
  const FileID File = SM.getFileID(Loc);
  const SourceLocation Included = SM.getIncludeLoc(File);
  if (Policy.IsNative || Included.isInvalid() || SM.isWrittenInMainFile(Included))
    return true;
  const StringRef Path = SM.getFilename(Loc);
  for (const HeaderPolicy::Tuned &Library : Policy.Libraries)
    if (Path.contains(Library.PathPart))
      return tune(Library, Loc);
  return Path.starts_with(Policy.OwnFolder);
}

/// Gives whether the library has its macros, from this call or an earlier one.
bool ProcessorMacros::tune(const HeaderPolicy::Tuned &Library, SourceLocation Loc) {
  // A macro records that, so that it is part of a precompiled header.
  const std::string Mark = "__livecxx_defined_" + Library.Defines.front().first;
  if (PP.isMacroDefined(Mark))
    return true;
  if (llvm::any_of(Library.Unless, [&](StringRef Name) { return PP.isMacroDefined(Name); }))
    return false;
  for (const auto &[Name, Digits] : Library.Defines)
    defineNumber(PP, Name, Digits, Loc);
  defineNumber(PP, Mark, "1", Loc);
  return true;
}

ArrayRef<IdentifierInfo *> ProcessorMacros::names() {
  if (std::exchange(NamedFor, Policy.Features) == Policy.Features)
    return Names;
  const TargetInfo &Native = PP.getTargetInfo();
  TargetOptions Options = Native.getTargetOpts();
  Options.CPU = "x86-64";
  Options.TuneCPU.clear();
  Options.FeatureMap.clear();
  Options.Features.clear();
  Options.FeaturesAsWritten.clear();
  for (StringRef Feature : Policy.Features)
    if (Native.isValidFeatureName(Feature.drop_front()))
      Options.FeaturesAsWritten.push_back(Feature.str());
  IntrusiveRefCntPtr<TargetInfo> Baseline =
      TargetInfo::CreateTargetInfo(PP.getDiagnostics(), Options);
  LIVECXX_ASSERT(Baseline, "Clang does not know the baseline processor");
  llvm::SetVector<IdentifierInfo *> Extra = macrosOf(Native, PP);
  Extra.set_subtract(macrosOf(*Baseline, PP));
  Names.assign(Extra.begin(), Extra.end());
  return Names;
}

} // namespace livecxx
