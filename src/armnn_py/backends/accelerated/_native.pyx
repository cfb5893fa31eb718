# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Runs plans of C kernels on numpy arrays, without the GIL."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free, malloc

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.pages import allocate


cdef extern from "plan/plan.h" nogil:
    enum: ANN_MAX_THREADS

    ctypedef void ann_function(const void *arguments, const void *task)

    ctypedef struct ann_kernel:
        const char *name
        ann_function *run
        const char *layout
        size_t argument_bytes

    ctypedef struct ann_variant:
        const char *name
        const ann_kernel *const *files

    ctypedef struct ann_step:
        ann_function *run
        const void *arguments
        ptrdiff_t units
        int tasks
        bint checkpoint

    ctypedef struct ann_plan:
        const ann_step *steps
        ptrdiff_t step_count
        int threads
        ptrdiff_t scratch_bytes

    ctypedef struct ann_call:
        const uintptr_t *bases
        char *scratch
        double *seconds
        ptrdiff_t next

    ctypedef enum ann_outcome:
        ANN_FINISHED, ANN_PAUSED, ANN_REJECTED

    const ann_variant *ann_supported_variant(int index)
    ptrdiff_t ann_cache_bytes(int level)
    const char *ann_shared_layout(const char *name)
    ann_outcome ann_run(const ann_plan *plan, ann_call *call)


cdef enum:
    ALIGNMENT = 128
    FIELD_ALIGNMENT = 8
    FIRST_ARRAY = 2  # base 0 is the absolute address and base 1 the arena

MAX_THREADS = ANN_MAX_THREADS

cdef object empty = np.empty
cdef object ndarray = np.ndarray


def variant_names():
    cdef int index = 0
    names = []
    while ann_supported_variant(index) != NULL:
        names.append(ann_supported_variant(index).name.decode())
        index += 1
    return names


def kernels(str variant):
    cdef const ann_kernel *const *files = ann_supported_variant(variant_names().index(variant)).files
    cdef const ann_kernel *kernel
    found = {}
    while files[0] != NULL:
        kernel = files[0]
        while kernel.name != NULL:
            found[kernel.name.decode()] = (<uintptr_t>kernel.run, kernel.layout.decode(), kernel.argument_bytes)
            kernel += 1
        files += 1
    return found


def shared_layout(str name):
    cdef const char *layout = ann_shared_layout(name.encode())
    if layout == NULL:
        raise KeyError(name)
    return layout.decode()


def cache_bytes(int level):
    return ann_cache_bytes(level)


cpdef uintptr_t address(array) except? 0:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef uintptr_t start = <uintptr_t>view.buf
    PyBuffer_Release(&view)
    return start


cdef class Arena:
    cdef object memory
    cdef char *start
    cdef Py_ssize_t size

    def __cinit__(self, Py_ssize_t size):
        self.memory = allocate(size + ALIGNMENT)
        self.start = <char *>((address(self.memory) + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT)
        self.size = size


# All plans share the idle arenas, so a cache of many shapes costs one arena per concurrent call. The GIL guards the list.
cdef list idle_arenas = []


cdef Arena borrow_arena(Py_ssize_t size):
    cdef Arena arena = idle_arenas.pop() if idle_arenas else None
    if arena is not None and arena.size >= size:
        return arena
    arena = None
    return Arena(size)


cdef class Form:
    """The shape and type that an input or output must have."""

    cdef tuple shape
    cdef object dtype

    def __cinit__(self, shape, dtype):
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)

    cdef bint borrow(self, array, Py_buffer *view, int flags) except -1:
        """Gets the array's memory if kernels can use it in place."""
        if not isinstance(array, ndarray):
            return False
        dtype = array.dtype
        if (dtype is not self.dtype and dtype != self.dtype) or array.shape != self.shape:
            return False
        try:
            PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS | flags)
        except (ValueError, BufferError):
            return False
        if <uintptr_t>view.buf % view.itemsize == 0:
            return True
        PyBuffer_Release(view)
        return False


cdef inline bint is_listed(arrays):
    return type(arrays) is list or type(arrays) is tuple


cdef bint overlaps_earlier(const Py_buffer *views, Py_ssize_t index) noexcept:
    cdef uintptr_t start = <uintptr_t>views[index].buf, other
    cdef Py_ssize_t earlier
    for earlier in range(index):
        other = <uintptr_t>views[earlier].buf
        if other < start + views[index].len and start < other + views[earlier].len:
            return True
    return False


cdef class Plan:
    cdef ann_plan plan
    cdef list forms, complaints
    cdef object arguments, constants
    cdef Py_ssize_t input_count, tensor_bytes
    cdef readonly Py_ssize_t arena_bytes

    def __init__(self, steps, constants, inputs, outputs, int threads, Py_ssize_t tensor_bytes, Py_ssize_t scratch_bytes):
        cdef ann_step *table = <ann_step *>calloc(len(steps) + 1, sizeof(ann_step))
        if table == NULL:
            raise MemoryError
        self.plan = ann_plan(table, len(steps), threads, scratch_bytes)
        self.complaints, self.constants = [], constants
        # In one block and in order, so that the prefetcher has them ready.
        self.arguments = b"".join([step[1] + bytes(-len(step[1]) % FIELD_ALIGNMENT) for step in steps])
        cdef const char *place = self.arguments
        for index, (function, arguments, units, tasks, checkpoint, complaint) in enumerate(steps):
            table[index] = ann_step(<ann_function *><uintptr_t>function, place, units, tasks, checkpoint)
            place += <Py_ssize_t>(len(arguments) + -len(arguments) % FIELD_ALIGNMENT)
            self.complaints.append(complaint)
        self.forms = [Form(shape, dtype) for shape, dtype in (*inputs, *outputs)]
        self.input_count, self.tensor_bytes = len(inputs), tensor_bytes
        self.arena_bytes = tensor_bytes + threads * scratch_bytes

    def __dealloc__(self):
        free(<void *>self.plan.steps)
        if idle_arenas:  # they may have grown for this plan alone
            idle_arenas[:] = [arena for arena in idle_arenas if (<Arena>arena).size != self.arena_bytes]

    def try_run(self, inputs, out):
        if type(inputs) is ndarray:
            inputs = (inputs,)
        if type(out) is ndarray:
            out = (out,)
        return self.execute(inputs, out, NULL) if is_listed(inputs) and (out is None or is_listed(out)) else None

    def __call__(self, inputs, out=None):
        return self.checked(self.execute(inputs, out, NULL))

    def time_steps(self, inputs):
        seconds = np.zeros(self.plan.step_count + 1)
        return self.checked(self.execute(inputs, None, <double *>address(seconds))), seconds[:self.plan.step_count].tolist()

    cdef list checked(self, list outputs):
        if outputs is None:
            forms = ", ".join([f"{(<Form>form).dtype}{list((<Form>form).shape)}" for form in self.forms])
            raise InvalidArgumentError(f"CpuAcc needs aligned C-contiguous inputs and separate, writable outputs: {forms}")
        return outputs

    cdef list execute(self, inputs, out, double *seconds):
        """The outputs, or None if an array does not fit."""
        cdef Py_ssize_t count = len(self.forms), held = 0, index
        if len(inputs) != self.input_count or (out is not None and len(out) != count - self.input_count):
            return None
        cdef Py_buffer *views = <Py_buffer *>malloc(count * sizeof(Py_buffer) + (FIRST_ARRAY + count) * sizeof(uintptr_t))
        if views == NULL:
            raise MemoryError
        cdef uintptr_t *bases = <uintptr_t *>(views + count)
        cdef Form form
        cdef list outputs = []
        try:
            for index in range(count):
                form = <Form>self.forms[index]
                if index < self.input_count:
                    if not form.borrow(inputs[index], &views[index], 0):
                        return None
                elif out is None:
                    outputs.append(empty(form.shape, form.dtype))
                    PyObject_GetBuffer(outputs[index - self.input_count], &views[index], PyBUF_WRITABLE)
                else:
                    outputs.append(out[index - self.input_count])
                    if not form.borrow(outputs[index - self.input_count], &views[index], PyBUF_WRITABLE):
                        return None
                held += 1
                if out is not None and index >= self.input_count and overlaps_earlier(views, index):
                    return None
                bases[FIRST_ARRAY + index] = <uintptr_t>views[index].buf
            self.run_steps(bases, seconds)
            return outputs
        finally:
            for index in range(held):
                PyBuffer_Release(&views[index])
            free(views)

    cdef int run_steps(self, uintptr_t *bases, double *seconds) except -1:
        cdef Arena arena = borrow_arena(self.arena_bytes)
        bases[0], bases[1] = 0, <uintptr_t>arena.start
        cdef ann_call call = ann_call(bases, arena.start + self.tensor_bytes, seconds, 0)
        cdef ann_outcome outcome = ANN_PAUSED
        while outcome == ANN_PAUSED:
            with nogil:
                outcome = ann_run(&self.plan, &call)
            if outcome == ANN_PAUSED:
                PyErr_CheckSignals()
        idle_arenas.append(arena)
        if outcome == ANN_REJECTED:
            raise InvalidArgumentError(self.complaints[call.next])
        return 0
