#include "Lex/GeneratedNames.h"

using namespace clang;

namespace livecxx {
namespace {

/// Where `Digits` last stands in `Name` as a whole number, or `npos`.
size_t findNumber(StringRef Name, StringRef Digits) {
  const size_t At = Name.rfind(Digits);
  if (At == StringRef::npos || At == 0 || isDigit(Name[At - 1]))
    return StringRef::npos;
  const StringRef Rest = Name.drop_front(At + Digits.size());
  return !Rest.empty() && isDigit(Rest.front()) ? StringRef::npos : At;
}

/// Whether the user wrote the number in `Name`, as in `TEST(case1)` on line 1.
bool comesFromArgument(StringRef Name, StringRef Digits, StringRef Written) {
  SmallVector<StringRef> Words;
  SplitString(Written, Words, "(), \t\r\n");
  return llvm::any_of(Words, [&](StringRef Word) {
    return findNumber(Word, Digits) != StringRef::npos && Name.contains(Word);
  });
}

} // namespace

void GeneratedNames::MacroExpands(const Token &Name, const MacroDefinition &Macro, SourceRange,
                                  const MacroArgs *) {
  if (!Macro.getMacroInfo()->isBuiltinMacro())
    return;
  const SourceManager &SM = PP.getSourceManager();
  const CharSourceRange Use = SM.getExpansionRange(Name.getLocation());
  if (Name.getIdentifierInfo()->isStr("__COUNTER__"))
    Numbers[Use.getBegin()].push_back({std::to_string(PP.getCounterValue()), false});
  else if (Name.getIdentifierInfo()->isStr("__LINE__"))
    Numbers[Use.getBegin()].push_back(
        {std::to_string(SM.getPresumedLineNumber(Use.getEnd())), true});
}

std::optional<GeneratedNames::Family> GeneratedNames::familyOf(const Token &Name,
                                                               StringRef OriginId) const {
  const SourceManager &SM = PP.getSourceManager();
  const CharSourceRange Use = SM.getExpansionRange(Name.getLocation());
  const StringRef Spelling = Name.getIdentifierInfo()->getName();
  const StringRef Written = Lexer::getSourceText(Use, SM, PP.getLangOpts());
  for (const Number &Each : Numbers.lookup(Use.getBegin())) {
    const size_t At = findNumber(Spelling, Each.Digits);
    if (At == StringRef::npos || comesFromArgument(Spelling, Each.Digits, Written))
      continue;
    std::string Stem =
        (Spelling.take_front(At) + "#" + Spelling.drop_front(At + Each.Digits.size())).str();
    if (!OriginId.empty())
      return Family{OriginId, Stem};
    // With no id, a macro's first argument is the best sign that it is the same case again.
    const StringRef Head = Written.take_until([](char C) { return C == ',' || C == ')'; });
    if (Each.IsLine || Head.contains('"'))
      return Family{"\n" + Head.str(), Stem};
  }
  return {};
}

void GeneratedNames::stabilise(MutableArrayRef<Token> Tokens, FileID File, StringRef OriginId) {
  if (Numbers.empty())
    return;
  const SourceManager &SM = PP.getSourceManager();
  llvm::DenseMap<const IdentifierInfo *, IdentifierInfo *> Renamed;
  std::map<Family, size_t> Used;
  for (Token &Name : Tokens) {
    const SourceLocation Loc = Name.getLocation();
    if (Name.isNot(tok::identifier) || !Loc.isMacroID() ||
        SM.getFileID(SM.getExpansionLoc(Loc)) != File ||
        !SM.isWrittenInScratchSpace(SM.getSpellingLoc(Loc)))
      continue;
    const std::optional<Family> Kind = familyOf(Name, OriginId);
    if (!Kind)
      continue;
    IdentifierInfo *&Stable = Renamed[Name.getIdentifierInfo()];
    if (!Stable) {
      std::vector<IdentifierInfo *> &Names = Known[*Kind];
      if (Used[*Kind] == Names.size()) {
        IdentifierInfo *Fresh = Name.getIdentifierInfo();
        if (Taken.contains(Fresh))
          Fresh = PP.getIdentifierInfo((Fresh->getName() + "_" + Twine(Taken.size())).str());
        Taken.insert(Names.emplace_back(Fresh));
      }
      Stable = Names[Used[*Kind]++];
    }
    Name.setIdentifierInfo(Stable);
  }
  Numbers.clear();
}

} // namespace livecxx
