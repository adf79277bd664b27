// What the end of `main` needs of the runtime's other files. See program.cpp.

#ifndef LIVECXX_PROGRAM_H
#define LIVECXX_PROGRAM_H

#pragma GCC visibility push(hidden)

namespace livecxx {

// program.cpp

/// Have `Handler` called when `main` ends. False if this thread is not inside `main`.
bool addExitHandler(void (*Handler)());

// saved_streams.cpp

/// Puts back the formats, buffers and descriptors of the standard streams, and flushes all files.
class SavedStreams {
public:
  SavedStreams();
  ~SavedStreams();
  SavedStreams(const SavedStreams &) = delete;

private:
  struct State;
  State *Saved;
};

// output.cpp

/// Buffer stdout and stderr as when the session began.
void restoreBuffering();

// filebufs.cpp

/// Close the files of the streams in a part of the stack that is to be abandoned.
void closeFilebufsBetween(const void *Low, const void *High);

// leaks.cpp

void watchForLeaks();
void reportLeaks();

} // namespace livecxx

#pragma GCC visibility pop

#endif
