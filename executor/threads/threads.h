// What becomes of threads in a rollback, as the runtime sees it.
//
// A checkpoint is a fork, which has one thread, and that under a new ID. The C library then hands
// the others' stacks, and so their pthread_t, to new threads, while locks and condition variables
// still name the old ones. liblivecxx_threads.so is preloaded, and follows each thread that any
// library starts, so that it can put all that right.

#ifndef LIVECXX_THREADS_H
#define LIVECXX_THREADS_H

#include <sys/types.h>

/// Weak, since the runtime also serves processes that do not have this library.
#define LIVECXX_THREADS_API [[gnu::visibility("default"), gnu::weak]]

namespace livecxx::threads {

/// To be called in a fork, before it starts any thread. `Forker` was this thread's ID before.
LIVECXX_THREADS_API void adoptFork(pid_t Forker);

/// Whether a fork has lost a thread that was running.
LIVECXX_THREADS_API bool wereAnyLost();

/// Whether this thread may be halfway through taking or releasing the loader's lock. A signal
/// handler that then unwinds would wait for that lock for ever.
LIVECXX_THREADS_API bool isAtLoaderLock();

} // namespace livecxx::threads

#endif
