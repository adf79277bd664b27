// Blocks that end at a page which faults, and whose own pages fault once they are freed.
//
// That catches a mistake at its instruction, in any library, and costs a correct access nothing.
// But a block takes some microseconds to allocate, and while it lives it slows every checkpoint.
// So each call site has a budget of its own: a list of a million nodes leaves one for the next
// line.

#include "internal.h"

namespace livecxx::heap::guarded {
namespace {

constexpr unsigned MostInACell = 1024, MostLive = 2048, MostVariables = 1024;
/// Every page of a block is new, and slow to touch, so a big block takes more of its site's budget.
constexpr std::size_t BytesPerShare = 4 * Page;
/// Freed blocks keep their records, and so their addresses, until these are needed again.
constexpr unsigned MostRecords = 8192;

struct Record : Block {
  Site *From;
  /// The last of its pages is the guard.
  std::uint32_t FirstPage, Pages;
  /// Its place in `InUse`.
  std::uint16_t Rank;
};

GuardedRegion Space;
Extent *Extents;
Record Records[MostRecords]; // The first stands for none.
std::uint16_t RecordOfPage[GuardedPages];
std::uint16_t InUse[MostLive + MostVariables];
unsigned InUseCount, Variables, InThisCell, NextRecord, NextPage;

Address addressOf(std::size_t Number) { return Space.Begin + Number * Page; }
Address beginOf(const Record &R) { return addressOf(R.FirstPage); }
Address guardOf(const Record &R) { return addressOf(R.FirstPage + R.Pages - 1); }
Margins marginsOf(const Record &R) { return {R, beginOf(R), guardOf(R)}; }
Record &recordAt(Address At) { return Records[RecordOfPage[(At - Space.Begin) / Page]]; }
bool isInUse(const Record &R) { return R.Is == State::Live || R.Is == State::Variable; }
unsigned liveBlocks() { return InUseCount - Variables; }

/// A call site's budget for one cell. It shrinks as a session's blocks pile up.
unsigned budgetOfASite() { return liveBlocks() < 512 ? 256 : liveBlocks() < 1024 ? 32 : 4; }

void forget(Record &R) {
  std::fill_n(RecordOfPage + R.FirstPage, R.Pages, 0);
  R = {};
}

/// Goes round the region, so that the pages which were freed longest ago are used first.
bool findPages(unsigned Count) {
  for (unsigned Found = 0, Tried = 0; Tried < GuardedPages; ++Tried) {
    if (NextPage + Count > GuardedPages)
      NextPage = Found = 0;
    // Page 0 is the guard before the first block.
    if (!NextPage || isInUse(Records[RecordOfPage[NextPage + Found]]))
      NextPage += std::exchange(Found, 0) + 1;
    else if (++Found == Count)
      return true;
  }
  return false;
}

Record &takeRecord(unsigned Pages) {
  do
    NextRecord = NextRecord % (MostRecords - 1) + 1;
  while (isInUse(Records[NextRecord]));
  Record &R = Records[NextRecord];
  forget(R);
  R.FirstPage = std::exchange(NextPage, NextPage + Pages);
  R.Pages = Pages;
  for (unsigned Number = R.FirstPage; Number < NextPage; ++Number) {
    if (RecordOfPage[Number])
      forget(Records[RecordOfPage[Number]]);
    RecordOfPage[Number] = NextRecord;
  }
  return R;
}

} // namespace

Address start(Extent *Table) {
  Extents = Table;
  return Space.reserve() ? Space.Begin : 0;
}

bool isDue(Site &Caller, std::size_t Size, std::uint32_t Cell) {
  if (Caller.Cell != Cell) {
    Caller.Cell = Cell;
    Caller.Asked = 0;
  }
  unsigned Budget = budgetOfASite();
  if (Caller.Asked >= Budget || InThisCell >= MostInACell)
    return false;
  bool IsAmongFirst = Caller.Asked < 4;
  Caller.Asked += 1 + Size / BytesPerShare;
  return Caller.Live < 2 * Budget || IsAmongFirst;
}

/// With no `Caller`, it is for a variable.
Address allocate(std::size_t Size, std::size_t Align, Site *Caller) {
  auto IsFull = [&] { return Caller ? liveBlocks() >= MostLive : Variables >= MostVariables; };
  if (!Space.Begin || IsFull())
    return 0;
  Trace Calls = Caller ? traceFrom(*Caller) : Trace{};
  std::size_t Room = roundUp(Size, Align);
  unsigned Open = std::max(roundUp(Room, Page), Page) / Page;
  Locked Guard;
  if (IsFull() || !findPages(Open + 1) ||
      !Space.open(addressOf(NextPage), addressOf(NextPage + Open)))
    return 0;
  Record &R = takeRecord(Open + 1);
  static_cast<Block &>(R) = {Caller ? State::Live : State::Variable, guardOf(R) - Room, Size,
                             Calls};
  R.From = Caller;
  InUse[R.Rank = InUseCount++] = &R - Records;
  if (Caller)
    ++Caller->Live, ++InThisCell;
  else
    ++Variables;
  marginsOf(R).paint();
  std::fill_n(Extents + R.FirstPage, Open, Extent{R.Start, Size - Unlimited});
  return R.Start;
}

void free(Address At, const Site &Caller) {
  Trace Calls = traceFrom(Caller);
  Address Damage = 0;
  {
    Locked Guard;
    Record &R = recordAt(At);
    if (R.Is == State::Live && R.Start == At && !(Damage = marginsOf(R).damage())) {
      R.Is = State::Freed;
      R.Freed = Calls;
      --R.From->Live;
      Records[InUse[R.Rank] = InUse[--InUseCount]].Rank = R.Rank;
      std::fill_n(Extents + R.FirstPage, R.Pages, Extent{});
      return Space.close(beginOf(R), guardOf(R));
    }
  }
  Damage ? fail(Misuse::StrayWrite, Damage) : fail(Misuse::BadFree, At);
}

Block blockNear(Address At) {
  const Record &R = recordAt(At);
  // The end of one block's guard page is just before the next block, if that fills its pages.
  if (Address Next = roundUp(At + 1, Page); Next - At <= Margin && Next < Space.End)
    if (const Record &After = recordAt(Next); After.Start - At <= Margin)
      return After;
  return R;
}

void beginCell() { InThisCell = 0; }

Address damage() {
  for (unsigned Rank = 0; Rank < InUseCount; ++Rank)
    if (Address At = marginsOf(Records[InUse[Rank]]).damage())
      return At;
  return 0;
}

void repaint() {
  for (unsigned Rank = 0; Rank < InUseCount; ++Rank)
    if (Margins Sides = marginsOf(Records[InUse[Rank]]); Sides.damage())
      Sides.paint();
}

} // namespace livecxx::heap::guarded
