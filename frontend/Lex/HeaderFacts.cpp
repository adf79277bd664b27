#include "Lex/HeaderFacts.h"

using namespace llvm;

namespace livecxx {
namespace {

// A header has tens of thousands of names, and JSON would take as long to read as the header does.
// So each entry is one of these letters, its text, and a NUL.
enum Tag : char {
  Identifier = 'i',
  MacroBefore = 'b',
  MacroChanged = 'm',
  NameLookedUp = 'l',
  NameDeclared = 'n',
  Directive = 'u',
  Digest = 'd',
  FirstCounter = 'c',
  LastCounter = 'C',
};

std::string pathBeside(StringRef File) { return (File.rsplit('.').first + ".facts").str(); }

uint64_t numberIn(StringRef Text) {
  uint64_t Value = 0;
  Text.getAsInteger(10, Value);
  return Value;
}

} // namespace

bool HeaderFacts::write(StringRef File) const {
  return !errorToBool(writeToOutput(pathBeside(File), [&](raw_ostream &Out) {
    auto Add = [&](Tag Kind, const auto &Values) {
      for (const auto &Each : Values)
        Out << char(Kind) << Each << '\0';
    };
    Add(Identifier, Identifiers.keys());
    Add(MacroBefore, map_range(MacrosBefore, [](const auto &Each) { return Each.second; }));
    Add(MacroChanged, MacrosChanged.keys());
    Add(NameLookedUp, LookedUp.keys());
    Add(NameDeclared, Declared.Names);
    Add(Directive, Declared.Directives);
    Add(Digest, Digests);
    Add(FirstCounter, ArrayRef(CounterBefore));
    Add(LastCounter, ArrayRef(CounterAfter));
    return Error::success();
  }));
}

std::optional<HeaderFacts> HeaderFacts::read(StringRef File) {
  const auto Buffer = MemoryBuffer::getFile(pathBeside(File));
  if (!Buffer)
    return {};
  HeaderFacts Facts;
  for (StringRef Entry : split((*Buffer)->getBuffer(), '\0')) {
    const StringRef Text = Entry.substr(1);
    switch (Entry.empty() ? '\0' : Entry.front()) {
    case Identifier:
      Facts.Identifiers.insert(Text);
      break;
    case MacroBefore:
      Facts.MacrosBefore[Text.substr(0, Text.find_first_of(" ("))] = Text;
      break;
    case MacroChanged:
      Facts.MacrosChanged.insert(Text);
      break;
    case NameLookedUp:
      Facts.LookedUp.insert(Text);
      break;
    case NameDeclared:
      Facts.Declared.Names.emplace(Text);
      break;
    case Directive:
      Facts.Declared.Directives.emplace(Text);
      break;
    case Digest:
      Facts.Digests.insert(numberIn(Text));
      break;
    case FirstCounter:
      Facts.CounterBefore = numberIn(Text);
      break;
    case LastCounter:
      Facts.CounterAfter = numberIn(Text);
      break;
    }
  }
  return Facts;
}

} // namespace livecxx
