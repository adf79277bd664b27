#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

atomic_long total;

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int finished;

static _Thread_local int rounds;

static void leave(void *mutex) {
  finished++;
  pthread_mutex_unlock(mutex);
}

void *work(void *step) {
  for (; rounds < 1000; rounds++)
    total += *(int *)step;
  pthread_mutex_lock(&lock);
  pthread_cleanup_push(leave, &lock);
  pthread_exit(NULL);
  pthread_cleanup_pop(0);
}

int main(void) {
  pthread_t workers[3];
  int steps[] = {1, 2, 3};
  for (int i = 0; i < 3; i++)
    pthread_create(&workers[i], NULL, work, &steps[i]);
  for (int i = 0; i < 3; i++)
    pthread_join(workers[i], NULL);
  printf("%ld %d %d\n", (long)total, finished, rounds);
}
