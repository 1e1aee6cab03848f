"""Descriptors and mappings in C, where no signal handler can come between two steps.

kernel.py is the interpreted fallback, and documents both.
"""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport EACCES, EAGAIN, ENOENT, ENOTDIR, errno as c_errno
from libc.stdio cimport SEEK_CUR, SEEK_SET
from libc.stdlib cimport getenv
from posix.fcntl cimport F_DUPFD, F_RDLCK, F_UNLCK, F_WRLCK, O_CLOEXEC, fcntl, flock, open as open_file
from posix.mman cimport MAP_FAILED, MAP_POPULATE, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap
from posix.stat cimport fstat, lstat, struct_stat
from posix.unistd cimport close, lseek

import errno
import os

cdef extern from "fcntl.h":
    int F_DUPFD_CLOEXEC
    int fallocate(int number, int mode, long start, long count)

cdef extern from "Python.h":
    bytes PyUnicode_EncodeFSDefault(object text)

cdef extern from *:
    int RELAXED "__ATOMIC_RELAXED"
    long long add_atomically "__atomic_add_fetch"(long long *word, long long amount, int order)

cdef enum:
    OFD_GETLK = 36
    OFD_SETLK = 37
    PAST_REDIRECTIONS = 10
    PUNCH_HOLE = 3  # FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE

cdef long long last_mark = 1 << 40 | int.from_bytes(os.urandom(5), "little") >> 1


cdef flock span(short kind, long start, long count) noexcept:
    cdef flock request
    request.l_type, request.l_whence, request.l_pid = kind, SEEK_SET, 0
    request.l_start, request.l_len = start, count
    return request


@cython.final
cdef class Descriptor:
    def __cinit__(self):
        self.number = -1

    def __dealloc__(self):
        self.close()

    def open(self, str path, int flags):
        cdef int low, number
        self.close()
        number = open_file(PyUnicode_EncodeFSDefault(path), flags | O_CLOEXEC, 0o600)
        if 0 <= number <= 2:
            low, number = number, fcntl(number, F_DUPFD_CLOEXEC, 3)
            close(low)
        if number < 0:
            PyErr_SetFromErrno(OSError)
        cdef long long mark = add_atomically(&last_mark, 1, RELAXED)  # there may be no GIL
        if lseek(number, mark, SEEK_SET) != mark:
            close(number)
            raise OSError(errno.ESPIPE, "it is not a regular file")
        self.number, self.mark = number, mark
        return self

    cpdef bint is_ours(self) noexcept:
        return self.number >= 0 and lseek(self.number, 0, SEEK_CUR) == self.mark

    cpdef int fileno(self) except -1:
        if not self.is_ours():
            raise OSError(errno.EBADF, "the program closed its descriptor just then")
        return self.number

    def __index__(self):
        return self.fileno()

    cpdef tuple status(self):
        cdef struct_stat status
        if fstat(self.fileno(), &status) < 0:
            PyErr_SetFromErrno(OSError)
        return (status.st_dev, status.st_ino), status.st_uid, status.st_mode, status.st_size

    cpdef keep_across_exec(self):
        cdef int number = fcntl(self.fileno(), F_DUPFD, PAST_REDIRECTIONS)
        if number < 0:
            PyErr_SetFromErrno(OSError)
        number, self.number = self.number, number
        close(number)

    cpdef bint try_lock(self, long start, long count, bint shared=False) except -1:
        cdef flock request = span(F_RDLCK if shared else F_WRLCK, start, count)
        return self.control(OFD_SETLK, &request) == 0

    cpdef unlock(self, long start=0, long count=0):
        cdef flock request = span(F_UNLCK, start, count)
        self.control(OFD_SETLK, &request)

    cpdef long lock_over(self, long start, long count, bint shared=False) except -2:
        cdef flock request = span(F_WRLCK if shared else F_RDLCK, start, count)
        self.control(OFD_GETLK, &request)
        return -1 if request.l_type == F_UNLCK else request.l_len

    def punch(self, long start, long count):
        if fallocate(self.fileno(), PUNCH_HOLE, start, count) < 0:
            PyErr_SetFromErrno(OSError)

    cdef int control(self, int command, void *request) except -2:
        # It keeps the GIL: a thread that lets go of that often, and only for a moment, starves the others.
        cdef int result = fcntl(self.fileno(), command, request)
        if result < 0 and (command != OFD_SETLK or c_errno not in (EAGAIN, EACCES)):
            PyErr_SetFromErrno(OSError)
        return result

    cpdef void close(self) noexcept:
        if self.is_ours():
            close(self.number)
        self.number = -1


@cython.final
cdef class Mapping:
    cdef void *start
    cdef size_t size

    def __getbuffer__(self, Py_buffer *view, int flags):
        PyBuffer_FillInfo(view, self, self.start, self.size, False, flags)

    def __dealloc__(self):
        if self.size:
            munmap(self.start, self.size)


cpdef str variable(str name):
    return "" if getenv(name.encode()) == NULL else os.environ.get(name, "")


cpdef tuple path_status(str path):
    cdef struct_stat status
    if lstat(PyUnicode_EncodeFSDefault(path), &status) == 0:
        return (status.st_dev, status.st_ino), status.st_gid, status.st_mode
    if c_errno not in (ENOENT, ENOTDIR):
        PyErr_SetFromErrno(OSError)
    return None


cpdef map_file(Descriptor descriptor, size_t size, bint populate=False):
    cdef Mapping mapping = Mapping.__new__(Mapping)
    cdef int flags = MAP_SHARED | (MAP_POPULATE if populate else 0)
    mapping.start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor.fileno(), 0)
    if mapping.start == MAP_FAILED:
        PyErr_SetFromErrno(OSError)
    mapping.size = size
    return memoryview(mapping)


cpdef as_one_step(method, owner):
    with cython.critical_section(owner):
        return method(owner)
