#include "Lex/LibraryIncludes.h"

#include "Basic/DeclTraits.h"
#include "Basic/JSON.h"
#include "Lex/HeaderLoader.h"
#include "Lex/ProcessorMacros.h"

using namespace clang;

namespace livecxx {
namespace {

bool endsBetweenItems(ArrayRef<Token> Tokens) {
  int Depth = 0;
  for (const Token &T : Tokens) {
    Depth += T.isOneOf(tok::l_paren, tok::l_square, tok::l_brace);
    Depth -= T.isOneOf(tok::r_paren, tok::r_square, tok::r_brace);
  }
  return Depth == 0 && (Tokens.empty() || Tokens.back().isAnnotation() ||
                        Tokens.back().isOneOf(tok::semi, tok::r_brace));
}

bool hasUsingDirective(ArrayRef<Token> Tokens) {
  return std::ranges::adjacent_find(Tokens, [](const Token &First, const Token &Second) {
           return First.is(tok::kw_using) && Second.is(tok::kw_namespace);
         }) != Tokens.end();
}

/// Whether `Tokens` could mean something else once these are declared.
bool maySee(ArrayRef<Token> Tokens, const VisibleNames &Declared) {
  llvm::StringSet<> Words;
  for (const Token &T : Tokens)
    if (T.is(tok::identifier))
      Words.insert(T.getIdentifierInfo()->getName());
  return !Declared.Directives.empty() || llvm::any_of(Declared.Names, [&](StringRef Name) {
    Name.consume_front("std::");
    return Words.contains(Name) || Name == VisibleNames::Extension ||
           (Name.starts_with("operator") && !isValidAsciiIdentifier(Name));
  });
}

std::optional<std::string> firstLookedUp(const VisibleNames &Others, const HeaderFacts &Facts) {
  for (const std::string &Name : Others.Names)
    if (Facts.LookedUp.contains(Name))
      return Name;
  return {};
}

} // namespace

void LibraryIncludes::beginCell(const std::vector<Token> &Tokens) {
  Lexed = &Tokens;
  FirstOfCell = Reached = Included.size();
}

void LibraryIncludes::InclusionDirective(SourceLocation Hash, const Token &, StringRef Name, bool,
                                         CharSourceRange, OptionalFileEntryRef File, StringRef,
                                         StringRef, const Module *, bool,
                                         SrcMgr::CharacteristicKind Kind) {
  if (Supplier && File && Open.isInvalid() && SrcMgr::isSystem(Kind) &&
      PP.getLangOpts().CPlusPlus && isInUserCode(PP.getSourceManager(), Hash))
    Announced = {jsonText(Name), jsonText(File->getName()), unsigned(Lexed->size())};
}

void LibraryIncludes::FileChanged(SourceLocation Loc, FileChangeReason Reason,
                                  SrcMgr::CharacteristicKind, FileID Previous) {
  if (Reason == EnterFile && Announced) {
    Open = PP.getSourceManager().getFileID(Loc);
    Included.push_back(*std::exchange(Announced, {}));
    trySubstitute(Included.back(), PP.getSourceManager().getIncludeLoc(Open));
  } else if (Reason == ExitFile && Open.isValid() && Previous == Open) {
    Open = {};
    Inclusion &Left = Included.back();
    Left.Tokens = Lexed->size() - Left.Position;
    if (Left.Tokens || (Left.Taken && !Left.Taken->Facts.Declared.Names.empty()))
      Seen.insert(Left.Path);
    else if (!Left.Taken && !hasChangedMacros())
      Included.pop_back();
    Replaced.clear();
  }
}

void LibraryIncludes::noteChange(const Token &Name, const MacroInfo *Old) {
  if (Open.isValid())
    Replaced.try_emplace(Name.getIdentifierInfo(), Old);
}

bool LibraryIncludes::hasChangedMacros() const {
  return llvm::any_of(Replaced, [&](const auto &Each) {
    const auto [Name, Old] = Each;
    return spellMacro(PP, *Name, Old) != spellMacro(PP, *Name, PP.getMacroInfo(Name));
  });
}

void LibraryIncludes::noteUse(const Token &Name, const MacroDefinition &Macro) {
  const MacroInfo *Definition = Open.isValid() ? Macro.getMacroInfo() : nullptr;
  if (!Definition || !isInUserCode(PP.getSourceManager(), Definition->getDefinitionLoc()))
    return;
  Included.back().Macros.insert(jsonText(spellMacro(PP, *Name.getIdentifierInfo(), Definition)));
}

void LibraryIncludes::trySubstitute(Inclusion &Entered, SourceLocation Where) {
  if (Seen.contains(Entered.Path) || !endsBetweenItems(*Lexed) ||
      hasPragmaInForce(Compiler.getSema()) || Compiler.getDiagnostics().hasErrorOccurred())
    return;
  std::vector<HeaderOffer> Offers = Supplier->offers(Entered.Name, Entered.Path);
  if (Offers.empty())
    return;
  // A header is precompiled as a cell includes it, with the processor's macros defined around it.
  const ProcessorMacros::Revealed AsInCell(Processor, Where);
  const auto Fitting = llvm::find_if(Offers, [&](HeaderOffer &Each) {
    const std::optional<std::string> Why = obstacle(Each);
    if (Why)
      Supplier->decline(Each.File, *Why);
    return !Why;
  });
  if (Fitting == Offers.end())
    return;
  const HeaderOffer &Offer = Loaded.emplace_back(std::move(*Fitting));
  Supplier->take(Offer.File);
  std::optional<std::vector<Decl *>> Needed =
      loadHeader(Compiler, CodeGen, Offer.File, Offer.Facts, Where);
  if (!Needed)
    Supplier->reject(Offer.File, "Clang's reader");
  OnLoad(Offer.Facts);
  Entered.Taken = &Offer;
  Entered.Macros = Offer.Macros;
  Entered.ForCodeGen = std::move(*Needed);
  auto *Text = static_cast<Lexer *>(PP.getCurrentLexer());
  Text->seek(Text->getBuffer().size(), /*IsAtStartOfLine=*/true);
}

std::optional<std::string> LibraryIncludes::obstacle(HeaderOffer &Offer) {
  if (!canFollow(Offer))
    return "the earlier headers";
  const VisibleNames Others = namesBeside(Offer);
  if (hasUsingDirective(*Lexed) ? !std::ranges::includes(Offer.Directives, Others.Directives)
                                : Offer.Directives != Others.Directives)
    return "the using-directives";
  std::optional<HeaderFacts> Facts = HeaderFacts::read(Offer.File);
  if (!Facts)
    return "its missing facts";
  Offer.Facts = std::move(*Facts);
  // With a parent, it may add to namespaces that such code reaches through arguments alone.
  if (!Lexed->empty() && (!Offer.Parent.empty() || maySee(*Lexed, Offer.Facts.Declared)))
    return "the code above it";
  if (std::optional<std::string> Name = firstLookedUp(Others, Offer.Facts))
    return Name;
  return differingMacro(Offer.Facts);
}

std::optional<std::string> LibraryIncludes::differingMacro(const HeaderFacts &Facts) {
  if (Facts.CounterAfter != Facts.CounterBefore && Facts.CounterBefore != PP.getCounterValue())
    return "__COUNTER__";
  // Any other macro is the prelude's, and so was there when the header was compiled.
  SmallVector<StringRef, 0> Suspects(Facts.MacrosBefore.keys());
  for (const IdentifierInfo *Name :
       llvm::make_first_range(PP.macros(/*IncludeExternalMacros=*/false)))
    Suspects.push_back(Name->getName());
  for (const HeaderOffer &Earlier : Loaded)
    llvm::append_range(Suspects, Earlier.Facts.MacrosChanged.keys());
  for (StringRef Text : Suspects) {
    if (!Facts.Identifiers.contains(Text))
      continue;
    IdentifierInfo &Name = *PP.getIdentifierInfo(Text);
    if (Name.isOutOfDate())
      PP.getExternalSource()->updateOutOfDateIdentifier(Name);
    if (spellMacro(PP, Name, PP.getMacroInfo(&Name)) != Facts.MacrosBefore.lookup(Text))
      return Text.str();
  }
  return {};
}

VisibleNames LibraryIncludes::namesBeside(const HeaderOffer &Offer) const {
  VisibleNames Others = parsedNames(Compiler.getASTContext());
  if (!Offer.Parent.empty())
    return Others;
  for (const HeaderOffer &Earlier : Loaded) {
    if (&Earlier == &Offer)
      break;
    const VisibleNames &Theirs = Earlier.Facts.Declared;
    Others.Names.insert(Theirs.Names.begin(), Theirs.Names.end());
    Others.Directives.insert(Theirs.Directives.begin(), Theirs.Directives.end());
  }
  return Others;
}

bool LibraryIncludes::canFollow(const HeaderOffer &Offer) const {
  StringRef Last;
  bool IsOneChain = true;
  for (const HeaderOffer &Each : Loaded) {
    if (Each.File == Offer.File)
      return false;
    IsOneChain &= Each.Parent == std::exchange(Last, Each.File);
  }
  return Offer.Parent.empty() || (IsOneChain && Offer.Parent == Last);
}

void LibraryIncludes::reach(unsigned Position) {
  for (; Reached < Included.size() && Included[Reached].Position <= Position; ++Reached) {
    Inclusion &Next = Included[Reached];
    const Sema &S = Compiler.getSema();
    if (Next.Position == Position && S.CurContext->isTranslationUnit() && !hasPragmaInForce(S))
      Next.Directives = usersDirectives(S.Context);
    if (!Next.Taken)
      continue;
    if (!Next.Directives)
      Supplier->reject(Next.Taken->File, "the pragmas or the item around it");
    const VisibleNames Others = namesBeside(*Next.Taken);
    if (Others.Directives != Next.Taken->Directives)
      Supplier->reject(Next.Taken->File, "the using-directives");
    if (std::optional<std::string> Name = firstLookedUp(Others, Next.Taken->Facts))
      Supplier->reject(Next.Taken->File, *Name);
    for (Decl *D : std::exchange(Next.ForCodeGen, {}))
      CodeGen.HandleInterestingDecl(DeclGroupRef(D));
  }
}

} // namespace livecxx
