/* The programs of two_cores.py on two pinned threads. It prints "NAME NANOSECONDS" for each burst.
   Bursts are short, so that few meet another program's time slice, and the median is none of those. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define load(word) atomic_load_explicit(&(word), memory_order_acquire)
#define store(word, value) atomic_store_explicit(&(word), value, memory_order_release)
#define REPEAT for (long lap = 0, end = laps; lap < end; lap++)

/* Two cache lines each, since a processor may fetch them in pairs. */
static struct { _Alignas(128) atomic_long words[2]; } own[2], shared, turn, count, held, next, serving, arrived;
static long laps, rounds, cpus[2];

static void add(atomic_long *word) { store(*word, load(*word) + 1); }

static void adding_apart(int seat) { REPEAT add(own[seat].words); }
static void adding_together(int seat) { REPEAT add(shared.words + seat); }
static void atomics_apart(int seat) { REPEAT atomic_fetch_add(own[seat].words, 1); }
static void atomics_together(int seat) { REPEAT atomic_fetch_add(shared.words + seat, 1); }

static void taking_turns(int seat) {
    REPEAT {
        while (load(*turn.words) != seat) {}
        store(*turn.words, 1 - seat);
    }
}

static void test_and_set(int seat) {
    REPEAT {
        while (atomic_exchange(held.words, 1)) {}
        add(count.words);
        store(*held.words, 0);
    }
}

static void ticket(int seat) {
    REPEAT {
        long mine = atomic_fetch_add(next.words, 1);
        while (load(*serving.words) != mine) {}
        add(count.words);
        add(serving.words);
    }
}

#define NAMED(program) {#program, program}
static const struct { const char *name; void (*run)(int); } programs[] = {
    NAMED(adding_apart), NAMED(adding_together), NAMED(atomics_apart), NAMED(atomics_together),
    NAMED(taking_turns), NAMED(test_and_set),    NAMED(ticket),
};

/* Waits for the other thread, and gives the time. */
static long meet(void) {
    long both = (atomic_fetch_add(arrived.words, 1) | 1) + 1;
    while (load(*arrived.words) < both) {}
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *take_part(void *is_second) {
    int seat = is_second != NULL;
    cpu_set_t mine;
    CPU_ZERO(&mine);
    CPU_SET(cpus[seat], &mine);
    if (sched_setaffinity(0, sizeof mine, &mine)) perror("sched_setaffinity"), exit(1);
    for (long round = 0; round < rounds; round++) {
        for (size_t at = 0; at < sizeof programs / sizeof *programs; at++) {
            long began = meet();
            programs[at].run(seat);
            long ended = meet();
            if (!seat) printf("%s %ld\n", programs[at].name, ended - began);
        }
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count != 5) return fputs("usage: two_cores LAPS ROUNDS CPU CPU\n", stderr), 2;
    laps = atol(arguments[1]), rounds = atol(arguments[2]);
    cpus[0] = atol(arguments[3]), cpus[1] = atol(arguments[4]);
    pthread_t second;
    if (pthread_create(&second, NULL, take_part, &second)) return 1;
    take_part(NULL);
    return pthread_join(second, NULL);
}
