"""Real read-modify-write instructions, for algorithms that are studied with atomics = True."""

from cpython.memoryview cimport PyMemoryView_GET_BUFFER

cdef extern from * nogil:
    """
    typedef unsigned long long word_t;
    static word_t fetch_add(word_t *word, word_t k) { return __atomic_fetch_add(word, k, __ATOMIC_SEQ_CST); }
    static word_t fetch_and(word_t *word, word_t k) { return __atomic_fetch_and(word, k, __ATOMIC_SEQ_CST); }
    static word_t fetch_or(word_t *word, word_t k) { return __atomic_fetch_or(word, k, __ATOMIC_SEQ_CST); }
    static word_t swap(word_t *word, word_t new) { return __atomic_exchange_n(word, new, __ATOMIC_SEQ_CST); }
    static word_t compare_and_swap(word_t *word, word_t old, word_t new) {
      __atomic_compare_exchange_n(word, &old, new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
      return old;
    }
    static word_t decrement(word_t *word) {
      word_t old = __atomic_load_n(word, __ATOMIC_SEQ_CST);
      while (old && !__atomic_compare_exchange_n(word, &old, old - 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {}
      return old;
    }
    """
    ctypedef unsigned long long word_t
    word_t fetch_add(word_t *word, word_t k)
    word_t fetch_and(word_t *word, word_t k)
    word_t fetch_or(word_t *word, word_t k)
    word_t swap(word_t *word, word_t new)
    word_t decrement(word_t *word)
    word_t compare_and_swap(word_t *word, word_t old, word_t new)


def execute(memoryview registers not None, Py_ssize_t address, update):
    cdef Py_buffer *view = PyMemoryView_GET_BUFFER(registers)
    if not 0 <= address < view.len // 8:
        raise ValueError(f"there is no register {address}")
    cdef word_t *word = <word_t *>view.buf + address
    instruction, operands = update.instruction, update.operands
    if instruction == "compare_and_swap":
        return compare_and_swap(word, operands[0], operands[1])
    if instruction == "decrement":
        return decrement(word)
    if instruction == "fetch_add":
        return fetch_add(word, operands[0])
    if instruction == "fetch_and":
        return fetch_and(word, operands[0])
    if instruction == "fetch_or":
        return fetch_or(word, operands[0])
    return swap(word, operands[0])
