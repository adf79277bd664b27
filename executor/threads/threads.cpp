// The pthread functions that must know of a rollback. Each passes on to the C library's.

#include "threads.h"

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <span>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// The headers of glibc 2.28 lack these two.
extern "C" int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const timespec *) noexcept;
extern "C" int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t,
                                      const timespec *);

namespace {

/// The C library's version of a function. Without a version, older loaders give the oldest.
template <auto Function> auto next(const char *Name, const char *Version = nullptr) {
  static constinit std::atomic<void *> Address;
  void *Found = Address.load(std::memory_order_relaxed);
  if (!Found) [[unlikely]]
    Address = Found = Version ? dlvsym(RTLD_NEXT, Name, Version) : dlsym(RTLD_NEXT, Name);
  return reinterpret_cast<decltype(Function)>(Found);
}
#define NEXT(NAME, ...) next<&NAME>(#NAME __VA_OPT__(, ) __VA_ARGS__)
constexpr char ConditionVersion[] = "GLIBC_2.3.2";

/// A record is free again once its thread has been created, has ended, and is released. There is no
/// lock, since a fork may come at any moment.
struct Thread {
  enum : unsigned {
    Used = 1,
    Publishing = 2,
    Created = 4,
    Ended = 8,
    Claimed = 16, ///< A join or a detach is under way, or done.
    Released = 32,
    Lost = 64,
  };

  std::atomic<unsigned> State;
  pthread_t Handle;
  std::atomic<pthread_t *> Destination;
  std::atomic<pthread_cond_t *> Awaited;
  pid_t Id;
  void *(*Function)(void *);
  void *Argument, *Result;

  void note(unsigned Event) {
    constexpr unsigned Over = Created | Ended | Released;
    if (((State |= Event) & Over) == Over)
      clear();
  }
  /// Returns once the creator's variable has the handle.
  void publishHandle() {
    if (!(State.fetch_or(Publishing) & Publishing)) {
      *Destination = Handle;
      Destination = nullptr;
    }
    while (Destination)
      sched_yield();
  }
  void clear() {
    Handle = 0;
    State = 0;
  }
};

Thread Table[1 << 16];
std::atomic<std::size_t> TableUse;
thread_local Thread *Self;
pthread_key_t EndKey;

std::span<Thread> records() { return {Table, TableUse}; }

Thread *newRecord() {
  for (std::size_t Index = 0; Index < std::size(Table); ++Index)
    if (unsigned Free = 0;
        !Table[Index].State && Table[Index].State.compare_exchange_strong(Free, Thread::Used)) {
      for (std::size_t Use = TableUse; Use <= Index;)
        TableUse.compare_exchange_weak(Use, Index + 1);
      return &Table[Index];
    }
  return nullptr;
}

/// A set of thread IDs. Only the pages that are written take memory.
class IdSet {
public:
  bool has(pid_t Id) const { return unsigned(Id) < Limit && Words[Id / 64] >> Id % 64 & 1; }
  void add(pid_t Id) { Words[Id / 64] |= std::uint64_t(1) << Id % 64; }
  void remove(pid_t Id) {
    if (has(Id))
      Words[Id / 64] &= ~(std::uint64_t(1) << Id % 64);
  }

private:
  static constexpr unsigned Limit = 1 << 22; // PID_MAX_LIMIT
  std::atomic<std::uint64_t> Words[Limit / 64];
};

/// The IDs that the main thread has had, and those of the threads that were lost.
IdSet FormerIds, LostIds;
bool IsFork, AnyLost;

void takeId(pid_t Id) {
  FormerIds.remove(Id);
  LostIds.remove(Id);
}

void *run(void *Record) {
  Thread *T = Self = static_cast<Thread *>(Record);
  T->publishHandle();
  takeId(T->Id = syscall(SYS_gettid));
  pthread_setspecific(EndKey, T);
  return T->Result = T->Function(T->Argument);
}

Thread *claim(pthread_t Handle) {
  for (Thread &T : records())
    if (unsigned State = T.State; State && !(State & Thread::Claimed) && T.Handle == Handle) {
      T.State |= Thread::Claimed;
      return &T;
    }
  return nullptr;
}

/// Joins or detaches a thread with `Release`, unless it is lost and the C library knows it no more.
template <class Function> int release(pthread_t Handle, void **Result, Function Release) {
  // The record is claimed first, since a new thread may have the handle as soon as it is released.
  Thread *T = claim(Handle);
  if (!T)
    return Release();
  if (T->State & Thread::Lost) {
    if (Result)
      *Result = T->Result;
    T->clear();
    return 0;
  }
  int Error = Release();
  if (Error)
    T->State &= ~Thread::Claimed;
  else
    T->note(Thread::Released);
  return Error;
}

template <class Function> int await(pthread_cond_t *Condition, Function Wait) {
  if (!Self)
    return Wait();
  Self->Awaited.store(Condition, std::memory_order_relaxed);
  int Error = Wait();
  Self->Awaited.store(nullptr, std::memory_order_relaxed);
  return Error;
}

/// Notifying or destroying a condition variable waits for its waiters to wake, so it is made anew.
void forgetWaiters(pthread_cond_t &Condition) {
  // Its settings lie in the low bits of a word whose place depends on the version of glibc.
  pthread_condattr_t Settings;
  pthread_condattr_init(&Settings);
  pthread_condattr_setclock(&Settings, CLOCK_MONOTONIC);
  pthread_cond_t Monotonic, Shared;
  pthread_cond_init(&Monotonic, &Settings);
  pthread_condattr_init(&Settings);
  pthread_condattr_setpshared(&Settings, PTHREAD_PROCESS_SHARED);
  pthread_cond_init(&Shared, &Settings);
  for (std::size_t Byte = 0; Byte < sizeof Condition; ++Byte)
    if (Condition.__size[Byte] & Shared.__size[Byte])
      return; // Other processes' threads may be waiting.
  for (std::size_t Byte = 0; Byte < sizeof Condition; ++Byte)
    Condition.__size[Byte] &= Monotonic.__size[Byte];
}

/// Takes a stack off glibc's list of those to use again. So no new thread gets its handle, and what
/// points into it, as a stop_token's callback does, stays valid. No public function does this; the
/// list is the one that glibc describes to debuggers.
void keepStack(pthread_t Handle) {
  struct Link {
    Link *Next, *Previous;
  };
  auto *Description = static_cast<std::uint32_t *>(dlsym(RTLD_DEFAULT, "_thread_db_pthread_list"));
  constexpr std::size_t OffsetBefore234 = 704, Page = 4096;
  auto *Own = reinterpret_cast<Link *>(Handle + (Description ? Description[2] : OffsetBefore234));
  auto IsMapped = [](const Link *At) {
    return !msync(reinterpret_cast<void *>(std::uintptr_t(At) & -Page), Page, MS_ASYNC);
  };
  if (!IsMapped(Own) || !IsMapped(Own->Next) || !IsMapped(Own->Previous) ||
      Own->Next->Previous != Own || Own->Previous->Next != Own)
    return;
  Own->Next->Previous = Own->Previous;
  Own->Previous->Next = Own->Next;
  *Own = {Own, Own};
}

void lose(Thread &T) {
  if (!T.Handle)
    return T.clear();
  keepStack(T.Handle);
  if (!(T.State & Thread::Ended)) {
    AnyLost = true;
    if (T.Id)
      LostIds.add(T.Id);
    if (pthread_cond_t *Condition = T.Awaited)
      forgetWaiters(*Condition);
  }
  T.Awaited = nullptr;
  if (T.State & Thread::Released)
    T.clear();
  else
    T.State = Thread::Used | Thread::Lost;
}

/// Makes a lock that the main thread took before a fork its own again. Gives whether the lock is a
/// lost thread's instead, which will never release it.
bool isOrphaned(int &Owner) {
  std::atomic_ref Shared(Owner);
  pid_t Id = Shared.load(std::memory_order_relaxed);
  if (Id && FormerIds.has(Id))
    Shared.compare_exchange_strong(Id, getpid());
  return Id && LostIds.has(Id);
}

bool isOrphaned(pthread_mutex_t *Mutex) {
  // These kinds are shared between processes, or have an owner that Linux knows of.
  constexpr int RobustPriorityOrShared = 0xF0;
  return IsFork && !(Mutex->__data.__kind & RobustPriorityOrShared) &&
         isOrphaned(Mutex->__data.__owner);
}

bool isOrphaned(pthread_rwlock_t *Lock) {
  return IsFork && !Lock->__data.__shared && isOrphaned(Lock->__data.__cur_writer);
}

thread_local volatile bool IsAtLoaderLock;

[[gnu::constructor]] void start() {
  pthread_key_create(&EndKey, [](void *Record) {
    Self = nullptr;
    static_cast<Thread *>(Record)->note(Thread::Ended);
  });
}

} // namespace

void livecxx::threads::adoptFork(pid_t Forker) {
  IsFork = true;
  FormerIds.add(Forker);
  takeId(getpid());
  for (Thread &T : records())
    if (T.State && !(T.State & Thread::Lost) && &T != Self)
      lose(T);
}

bool livecxx::threads::wereAnyLost() { return AnyLost; }

bool livecxx::threads::isAtLoaderLock() { return IsAtLoaderLock; }

#pragma GCC visibility push(default)
extern "C" {

int pthread_create(pthread_t *Handle, const pthread_attr_t *Settings, void *(*Function)(void *),
                   void *Argument) noexcept {
  Thread *T = newRecord();
  if (!T)
    return NEXT(pthread_create)(Handle, Settings, Function, Argument);
  T->Id = 0;
  T->Awaited = nullptr;
  T->Function = Function, T->Argument = Argument, T->Result = PTHREAD_CANCELED;
  if (int State; Settings && !pthread_attr_getdetachstate(Settings, &State) &&
                 State == PTHREAD_CREATE_DETACHED)
    T->State |= Thread::Claimed | Thread::Released;
  // The C library writes the handle before the thread starts, and programs rely on that. So
  // whichever of the two threads is first passes it on.
  T->Destination = Handle;
  if (int Error = NEXT(pthread_create)(&T->Handle, Settings, run, T)) {
    T->clear();
    return Error;
  }
  T->publishHandle();
  T->note(Thread::Created);
  return 0;
}

int pthread_join(pthread_t Handle, void **Result) {
  return release(Handle, Result, [&] { return NEXT(pthread_join)(Handle, Result); });
}

int pthread_tryjoin_np(pthread_t Handle, void **Result) noexcept {
  return release(Handle, Result, [&] { return NEXT(pthread_tryjoin_np)(Handle, Result); });
}

int pthread_timedjoin_np(pthread_t Handle, void **Result, const timespec *Until) {
  return release(Handle, Result, [&] { return NEXT(pthread_timedjoin_np)(Handle, Result, Until); });
}

int pthread_detach(pthread_t Handle) noexcept {
  return release(Handle, nullptr, [&] { return NEXT(pthread_detach)(Handle); });
}

int pthread_cond_wait(pthread_cond_t *Condition, pthread_mutex_t *Mutex) {
  isOrphaned(Mutex);
  return await(Condition,
               [&] { return NEXT(pthread_cond_wait, ConditionVersion)(Condition, Mutex); });
}

int pthread_cond_timedwait(pthread_cond_t *Condition, pthread_mutex_t *Mutex,
                           const timespec *Until) {
  isOrphaned(Mutex);
  return await(Condition, [&] {
    return NEXT(pthread_cond_timedwait, ConditionVersion)(Condition, Mutex, Until);
  });
}

int pthread_cond_clockwait(pthread_cond_t *Condition, pthread_mutex_t *Mutex, clockid_t Clock,
                           const timespec *Until) {
  isOrphaned(Mutex);
  return await(Condition,
               [&] { return NEXT(pthread_cond_clockwait)(Condition, Mutex, Clock, Until); });
}

int pthread_cond_destroy(pthread_cond_t *Condition) noexcept {
  int Error = NEXT(pthread_cond_destroy, ConditionVersion)(Condition);
  // A thread that has been woken may still be waiting for the mutex.
  for (Thread &T : records())
    if (pthread_cond_t *Awaited = Condition; T.Awaited == Condition)
      T.Awaited.compare_exchange_strong(Awaited, nullptr);
  return Error;
}

int pthread_mutex_lock(pthread_mutex_t *Mutex) noexcept {
  return isOrphaned(Mutex) ? EOWNERDEAD : NEXT(pthread_mutex_lock)(Mutex);
}

int pthread_mutex_trylock(pthread_mutex_t *Mutex) noexcept {
  isOrphaned(Mutex);
  return NEXT(pthread_mutex_trylock)(Mutex);
}

int pthread_mutex_timedlock(pthread_mutex_t *Mutex, const timespec *Until) noexcept {
  isOrphaned(Mutex);
  return NEXT(pthread_mutex_timedlock)(Mutex, Until);
}

int pthread_mutex_clocklock(pthread_mutex_t *Mutex, clockid_t Clock,
                            const timespec *Until) noexcept {
  isOrphaned(Mutex);
  return NEXT(pthread_mutex_clocklock)(Mutex, Clock, Until);
}

int pthread_mutex_unlock(pthread_mutex_t *Mutex) noexcept {
  isOrphaned(Mutex);
  return NEXT(pthread_mutex_unlock)(Mutex);
}

// EDEADLK is the one error that std::shared_mutex turns into an exception.
int pthread_rwlock_rdlock(pthread_rwlock_t *Lock) noexcept {
  return isOrphaned(Lock) ? EDEADLK : NEXT(pthread_rwlock_rdlock)(Lock);
}

int pthread_rwlock_wrlock(pthread_rwlock_t *Lock) noexcept {
  return isOrphaned(Lock) ? EDEADLK : NEXT(pthread_rwlock_wrlock)(Lock);
}

int pthread_rwlock_unlock(pthread_rwlock_t *Lock) noexcept {
  isOrphaned(Lock);
  return NEXT(pthread_rwlock_unlock)(Lock);
}

int dl_iterate_phdr(int (*Callback)(dl_phdr_info *, std::size_t, void *), void *Argument) {
  auto Visit = [&](dl_phdr_info *Library, std::size_t Size) {
    IsAtLoaderLock = false;
    const int Result = Callback(Library, Size, Argument);
    IsAtLoaderLock = true;
    return Result;
  };
  IsAtLoaderLock = true;
  const int Result = NEXT(dl_iterate_phdr)(
      [](dl_phdr_info *Library, std::size_t Size, void *Visitor) {
        return (*static_cast<decltype(Visit) *>(Visitor))(Library, Size);
      },
      &Visit);
  IsAtLoaderLock = false;
  return Result;
}

} // extern "C"
#pragma GCC visibility pop
