/* A compiled protocol's every access to shared memory. None of it is a read-modify-write. */
#include <sched.h>
#include <stdint.h>
#include <time.h>

#if __SIZEOF_LONG__ != 8
#error "shmcons needs a 64-bit Python: a 32-bit one tears words"
#elif defined(__x86_64__)
/* Plain mov, in program order: the compiler never reorders, splits or merges volatile accesses. A seq_cst
   store would compile to xchg, and a C11 fence to a locked or. */
static inline long shm_load(long *word) { return *(volatile long *)word; }
static inline void shm_store(long *word, long value) { *(volatile long *)word = value; }
static inline void shm_fence(void) { __asm__ volatile("mfence" ::: "memory"); }
#elif defined(__aarch64__)
/* Hardware never lets an ldar pass an stlr, but qemu-user does, unless a real barrier stands between. */
static inline long shm_load(long *word) { return __atomic_load_n(word, __ATOMIC_SEQ_CST); }
static inline void shm_store(long *word, long value) { __atomic_store_n(word, value, __ATOMIC_SEQ_CST); }
static inline void shm_fence(void) { __asm__ volatile("dmb ish" ::: "memory"); }
#else
#error "shmcons supports x86-64 and AArch64 only"
#endif

/* Wang Yi's wyrand, scaled to [0, bound) by a multiplication. port.py computes the same. */
static inline long shm_below(unsigned long long *state, long bound) {
  *state += 0xa0761d6478bd642fULL;
  __uint128_t product = (__uint128_t)*state * (*state ^ 0xe7037ed1a0b428dbULL);
  uint64_t random = (uint64_t)(product >> 64) ^ (uint64_t)product;
  return (long)(((__uint128_t)random * (uint64_t)bound) >> 64);
}

/* The clock of time.perf_counter_ns, with which the launcher's times are taken. */
#ifdef __APPLE__
#define SHM_CLOCK CLOCK_UPTIME_RAW /* mach_absolute_time; its CLOCK_MONOTONIC also counts sleep */
#else
#define SHM_CLOCK CLOCK_MONOTONIC
#endif

static inline long shm_nanoseconds(void) {
  struct timespec now;
  clock_gettime(SHM_CLOCK, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

#define shm_rarely(condition) __builtin_expect(!!(condition), 0)
