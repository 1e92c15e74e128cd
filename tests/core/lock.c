/* The biased lock alone. What it guards is plain memory, so ThreadSanitizer checks each hand-over's ordering too. */
#include "core/progress/lock.h"

#include <sched.h>
#include <signal.h>

#include "job.h"

enum {
    ENOUGH_FOR_BIAS = 100,
    MANY_THREADS = LOCK_SLOTS + 4,
    MOST_REVOCATIONS = 100000
};

static lock_t lock;
static volatile unsigned long counter;
static _Atomic unsigned long expected;
static _Atomic bool stop, paused;
static pthread_barrier_t barrier;

/* As a public call takes it. True if the bias served. */
static bool acquire(void)
{
    if (lock_acquire_biased(&lock))
        return true;
    lock_acquire(&lock);
    lock_consider_bias(&lock);
    return false;
}

/* Loses a count if another thread is inside too. */
static void count_and_release(int pauses)
{
    const unsigned long seen = counter;

    for (int i = 0; i < pauses; i++)
        cpu_relax();
    counter = seen + 1;
    lock_release(&lock);
}

/* Whether the last of the turns was biased. */
static bool take_turns(unsigned turns)
{
    bool biased = false;

    for (unsigned i = 0; i < turns; i++) {
        biased = acquire();
        count_and_release(4);
    }
    atomic_fetch_add_explicit(&expected, turns, memory_order_relaxed);
    return biased;
}

static pthread_t start(void *(*run)(void *arg), void *arg)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, run, arg) == 0);
    return thread;
}

static void *take_once(void *entered)
{
    lock_acquire(&lock);
    atomic_store((_Atomic bool *)entered, true);
    lock_release(&lock);
    return NULL;
}

static void bias_is_earned_and_lost(void)
{
    _Atomic bool entered = false;

    CHECK(!take_turns(1) && take_turns(ENOUGH_FOR_BIAS));
    CHECK(pthread_join(start(take_once, &entered), NULL) == 0);
    CHECK(!take_turns(1) && take_turns(ENOUGH_FOR_BIAS));
    CHECK(acquire());
    lock_unbias(&lock);
    lock_release(&lock);
    CHECK(!take_turns(1));
}

static void biased_holder_keeps_others_out(void)
{
    _Atomic bool entered = false;

    CHECK(take_turns(ENOUGH_FOR_BIAS) && acquire());
    const pthread_t thread = start(take_once, &entered);
    while (atomic_load(&lock.bias) != &lock.slots[0])
        sched_yield();
    job_sleep(20); /* time for a broken lock to let it in */
    CHECK(!atomic_load(&entered));
    lock_release(&lock);
    CHECK(pthread_join(thread, NULL) == 0 && atomic_load(&entered));
}

static void *take_until_stopped(void *arg)
{
    while (!atomic_load_explicit(&stop, memory_order_relaxed))
        take_turns(ENOUGH_FOR_BIAS);
    return arg;
}

/* Stops its thread at an arbitrary instruction. The bound is for a thread that holds the lock there. */
static void pause_here(int signal)
{
    (void)signal;
    atomic_store(&paused, true);
    for (int i = 0; i < 2000 && atomic_load(&paused); i++)
        cpu_relax();
}

/* Each revocation races with the other thread's store to its slot and its loads of the bias. Every second one finds
 * that thread stopped, perhaps between the two, and lets it go on once inside the lock. */
static void revoke_from_a_running_thread(void)
{
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = pause_here}, NULL) == 0);
    const pthread_t thread = start(take_until_stopped, NULL);
    const double end = comm_time() + 2; /* on a single core each one takes a time slice */

    for (int i = 0; i < MOST_REVOCATIONS && comm_time() < end; i++) {
        while (atomic_load_explicit(&lock.bias, memory_order_relaxed) == &lock.slots[0] && comm_time() < end)
            cpu_relax();
        CHECK(i % 2 || pthread_kill(thread, SIGUSR1) == 0);
        while (i % 2 == 0 && !atomic_load(&paused) && comm_time() < end)
            cpu_relax();
        lock_acquire(&lock);
        atomic_store(&paused, false);
        count_and_release(i % 2 ? 4 : 400);
        atomic_fetch_add_explicit(&expected, 1, memory_order_relaxed);
    }
    atomic_store(&stop, true);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *take_alone_then_together(void *biased)
{
    static pthread_mutex_t alone = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&alone);
    *(int *)biased += take_turns(ENOUGH_FOR_BIAS);
    pthread_mutex_unlock(&alone);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 50; i++) {
        take_turns(ENOUGH_FOR_BIAS);
        sched_yield();
    }
    return NULL;
}

/* The threads that find no free slot use the mutex. */
static void more_threads_than_slots(void)
{
    pthread_t threads[MANY_THREADS];
    int biased = 0;

    CHECK(pthread_barrier_init(&barrier, NULL, MANY_THREADS) == 0);
    for (size_t i = 0; i < MANY_THREADS; i++)
        threads[i] = start(take_alone_then_together, &biased);
    for (size_t i = 0; i < MANY_THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(biased == LOCK_SLOTS - 1);
}

static void without_membarrier(void)
{
    lock.biasable = false;
    CHECK(!take_turns(ENOUGH_FOR_BIAS));
}

int main(void)
{
    static void (*const cases[])(void) = {bias_is_earned_and_lost, biased_holder_keeps_others_out,
                                          revoke_from_a_running_thread, more_threads_than_slots, without_membarrier};

    if (!lock_prepare()) {
        puts("the kernel refuses membarrier, so the lock is never biased");
        return 77;
    }
    for (size_t i = 0; i < JOB_COUNT(cases); i++) {
        lock_init(&lock);
        cases[i]();
        CHECK(counter == atomic_load(&expected));
    }
    return 0;
}
