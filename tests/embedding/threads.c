// Runs simulators side by side on the smallest stacks, under a rain of signals, in a float mode that traps.
#define _GNU_SOURCE
#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <xmmintrin.h>

#include "check.h"

enum { THREADS = 6, FLUSH_TO_ZERO = 0x8040 };

struct job {
    const char *program, *engine;
    bool steps, has_odd_mode;
    uint32_t sum;
    uint64_t cycles;
};

static volatile sig_atomic_t signals;

static void on_signal(int number) { signals += number > 0; }

static void *work(void *argument) {
    struct job *job = argument;
    if (job->has_odd_mode) {
        fesetround(FE_UPWARD);
        feenableexcept(FE_ALL_EXCEPT);
        _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO);
    }
    unsigned mode = _mm_getcsr();
    tickrv *simulator = tickrv_new();
    CHECK(tickrv_set(simulator, "engine", job->engine) == TICKRV_OK);
    load(simulator, job->program, COMPUTE);
    tickrv_status status;
    do {
        status = job->steps ? tickrv_step(simulator, NULL) : tickrv_run(simulator, 100000);
        CHECK(_mm_getcsr() == mode);
    } while (status == TICKRV_OK);
    CHECK(status == TICKRV_ENDED);
    CHECK(tickrv_read(simulator, address_of(simulator, "sum"), &job->sum, 4) == TICKRV_OK);
    job->cycles = get(simulator, TICKRV_CYCLES);
    tickrv_free(simulator);
    CHECK(_mm_getcsr() == mode);
    return NULL;
}

int main(int count, char **words) {
    CHECK(count == 2);
    struct job plain = {.program = words[1], .engine = "auto"}, jobs[THREADS];
    work(&plain);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action;
        CHECK(sigaction(number, NULL, &action) == 0 && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
    }

    signal(SIGPROF, on_signal);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    for (int index = 0; index < THREADS; index++) {
        const char *engine = (const char *[]){"auto", "interp", "jit"}[index % 3];
        jobs[index] = (struct job){.program = words[1], .engine = engine, .steps = index == 4, .has_odd_mode = true};
        CHECK(pthread_create(&threads[index], &small, work, &jobs[index]) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
        CHECK(jobs[index].sum == plain.sum && jobs[index].cycles == plain.cycles);
    }
    CHECK(signals > 0);
    puts("passed");
}
