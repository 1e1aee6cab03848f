cimport cython

from shmcons.registers.port cimport Port, Proposer, Tap


cdef extern from * nogil:
    """
    /* Leaves this stack, noting where in *from, and goes on with the one that `to` was noted for. It jumps
       and is inlined, so the processor's guesses of return addresses stay right. */
    #if defined(__x86_64__)
    static inline __attribute__((always_inline)) void shm_switch(void **from, void *to) {
      __asm__ volatile("lea -128(%%rsp), %%rsp; push %%rbp; lea 1f(%%rip), %%rax; push %%rax;"
                       "mov %%rsp, (%0); mov %1, %%rsp; pop %%rax; jmp *%%rax;"
                       "1: pop %%rbp; lea 128(%%rsp), %%rsp"
                       : "+D"(from), "+S"(to) :
                       : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
                         "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",
                         "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
    }
    #else
    static inline __attribute__((always_inline)) void shm_switch(void **from, void *to) {
      register void **x0 __asm__("x0") = from;
      register void *x1 __asm__("x1") = to;
      /* To Apple's assembler, a semicolon starts a comment. */
      __asm__ volatile("adr x2, 1f\\n stp x2, x29, [sp, #-16]!\\n mov x3, sp\\n str x3, [x0]\\n"
                       "mov sp, x1\\n ldp x2, x29, [sp], #16\\n ret x2\\n 1:"
                       : "+r"(x0), "+r"(x1) :
                       : "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                         "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
                         "x27", "x28", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
                         "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",
                         "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31", "memory", "cc");
    }
    #endif
    """
    void shm_switch(void **source, void *target)


@cython.final
cdef class Stacks:
    cdef char *start
    cdef readonly long count


@cython.final
cdef class Fiber(Tap):
    cdef Stacks stacks
    cdef Proposer proposer
    cdef Port port
    cdef void *stack
    cdef void *caller
    cdef unsigned long long state
    cdef long bit, seat
    cdef bint fences, fell_back
    cdef long request, address, word

    cdef object error

    cdef inline void resume(self) noexcept:
        shm_switch(&self.caller, self.stack)
