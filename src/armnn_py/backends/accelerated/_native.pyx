# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Runs plans of C kernels on numpy arrays, without the GIL."""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

import numpy as np

from armnn_py.errors import InvalidArgumentError, UnsupportedError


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
        ptrdiff_t vector_bytes
        const ann_kernel *const *files

    ctypedef struct ann_constant:
        const char *name
        ptrdiff_t value

    ctypedef struct ann_plan:
        ptrdiff_t threads, tensor_bytes, scratch_bytes, step_count, dimensions_at

    ctypedef struct ann_instruction:
        pass

    ctypedef struct ann_patch:
        pass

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
    const ann_constant *ann_shared_constants()
    bint ann_evaluate(const ann_instruction *tape, ptrdiff_t length, const int64_t *variables, int64_t *values)
    bint ann_apply_patches(ann_plan *image, const ann_patch *patches, ptrdiff_t count, const int64_t *values)
    void *ann_make_grids(ann_plan *image)
    ann_outcome ann_run(const ann_plan *plan, ann_call *call)


cdef enum:
    ALIGNMENT = 128
    FIRST_ARRAY = 2  # base 0 is the absolute address and base 1 the arena
    LEAST_ON_HUGE_PAGES = 1 << 19  # clearing a huge page would take longer than the first call of a smaller arena
    LEAST_RECYCLED = 32 << 20

MAX_THREADS, ARENA_ALIGNMENT, FIRST_ARRAY_BASE = ANN_MAX_THREADS, ALIGNMENT, FIRST_ARRAY

CODE_ADDRESS = <uintptr_t>ann_run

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


def shared_constant(str name):
    cdef const ann_constant *constant = ann_shared_constants()
    while constant.name != NULL:
        if constant.name.decode() == name:
            return constant.value
        constant += 1
    raise KeyError(name)


def vector_bytes(str variant):
    return ann_supported_variant(variant_names().index(variant)).vector_bytes


def cache_bytes(int level):
    return ann_cache_bytes(level)


cpdef uintptr_t address(array) except? 0:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef uintptr_t start = <uintptr_t>view.buf
    PyBuffer_Release(&view)
    return start


cdef void *allocated(size_t size) except NULL:
    cdef void *memory = malloc(size + 1)
    if memory == NULL:
        raise MemoryError
    return memory


@cython.final
cdef class Tape:
    cdef bytes code
    cdef Py_ssize_t length
    cdef readonly Py_ssize_t variable_count

    def __init__(self, bytes code, Py_ssize_t variable_count):
        self.code, self.length, self.variable_count = code, len(code) // sizeof(ann_instruction), variable_count

    def __reduce__(self):
        return Tape, (self.code, self.variable_count)

    cdef bint run(self, tuple variables, int64_t **values) except -1:
        """Leaves in `values` memory for the caller to free."""
        cdef Py_ssize_t index
        if len(variables) < self.variable_count:
            raise ValueError(f"the tape reads {self.variable_count} variables, not {len(variables)}")
        values[0] = <int64_t *>allocated((self.length + self.variable_count) * sizeof(int64_t))
        cdef int64_t *given = values[0] + self.length
        for index in range(self.variable_count):
            given[index] = variables[index]
        return ann_evaluate(<const ann_instruction *><const char *>self.code, self.length, given, values[0])

    def admits(self, tuple variables):
        cdef int64_t *values = NULL
        try:
            return self.run(variables, &values)
        finally:
            free(values)

    def values(self, tuple variables):
        cdef int64_t *values = NULL
        try:
            return [values[index] for index in range(self.length)] if self.run(variables, &values) else None
        finally:
            free(values)


cdef class Arena:
    cdef object memory
    cdef char *start
    cdef Py_ssize_t size
    cdef void *made_for

    def __cinit__(self, Py_ssize_t size):
        if size < LEAST_ON_HUGE_PAGES:
            self.memory = empty(size + ALIGNMENT, "B")
        else:
            from armnn_py.pages import allocate
            self.memory = allocate(size + ALIGNMENT)
        self.start = <char *>((address(self.memory) + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT)
        self.size = size


# All plans share the idle arenas, so a process needs one arena per concurrent call. The GIL guards the list.
cdef list idle_arenas = []


cdef Arena borrow_arena(Py_ssize_t size, Template template):
    cdef Arena arena = idle_arenas.pop() if idle_arenas else None
    if arena is not None and arena.size >= size:
        return arena
    if arena is not None and arena.made_for == <void *>template:  # its sizes are growing, and may go on
        size = max(size, arena.size + arena.size // 2)
    arena = None
    arena = Arena(size)
    arena.made_for = <void *>template
    return arena


cdef class Template:
    cdef readonly bytes image, patches
    cdef readonly Tape tape
    cdef readonly tuple ranks, dtypes
    cdef readonly Py_ssize_t input_count
    cdef dict recyclers

    def __init__(self, bytes image, Tape tape=None, bytes patches=b"", tuple ranks=(), tuple dtypes=(), input_count=0):
        self.image, self.tape, self.patches = image, tape, patches
        self.ranks, self.dtypes, self.input_count = ranks, dtypes, input_count

    def __dealloc__(self):
        if idle_arenas:
            idle_arenas[:] = [arena for arena in idle_arenas if (<Arena>arena).made_for != <void *>self]

    cdef new_output(self, Py_ssize_t index, const ptrdiff_t *shape):
        cdef int rank = self.ranks[index]
        cdef Py_ssize_t size = 1
        for axis in range(rank):
            size *= shape[axis]
        sizes, dtype = [shape[axis] for axis in range(rank)], self.dtypes[index]
        if size < LEAST_RECYCLED // 16 or size * dtype.itemsize < LEAST_RECYCLED:  # the first test is quicker
            return empty(sizes, dtype)
        from armnn_py.pages import Recycler
        self.recyclers = self.recyclers or {}
        return self.recyclers.setdefault(index, Recycler()).empty(sizes, dtype)

    cdef int patch(self, ann_plan *image, tuple variables) except -1:
        cdef int64_t *values = NULL
        cdef Py_ssize_t count = len(self.patches) // sizeof(ann_patch)
        try:
            if not self.tape.run(variables, &values) or not ann_apply_patches(
                image, <const ann_patch *><const char *>self.patches, count, values
            ):
                raise UnsupportedError(f"the sizes {list(variables)} are too large for CpuAcc's kernels")
        finally:
            free(values)
        return 0


cdef bint borrow(array, dtype, const ptrdiff_t *shape, int rank, Py_buffer *view, int flags) except -1:
    """Gets the array's memory if it has this form and kernels can use it in place."""
    if not isinstance(array, ndarray):
        return False
    own = array.dtype
    if own is not dtype and own != dtype:
        return False
    try:
        PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS | flags)
    except (ValueError, BufferError):
        return False
    cdef bint fits = view.ndim == rank and <uintptr_t>view.buf % view.itemsize == 0
    for axis in range(rank if fits else 0):
        fits = fits and view.shape[axis] == shape[axis]
    if not fits:
        PyBuffer_Release(view)
    return fits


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


def ready_arrays(given, tuple forms):
    if type(given) is ndarray:
        given = (given,)
    if not is_listed(given) or len(given) != len(forms):
        return None
    cdef Py_buffer view
    cdef ptrdiff_t size
    cdef bint fits
    cdef tuple shape
    cdef list arrays = list(given)
    for array, (shape, dtype) in zip(arrays, forms):
        if shape is None or type(array) is not ndarray or (array.dtype is not dtype and array.dtype != dtype):
            return None
        try:
            PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
        except (ValueError, BufferError):
            return None
        fits = view.ndim == len(shape) and <uintptr_t>view.buf % view.itemsize == 0
        for axis in range(view.ndim if fits else 0):
            size = shape[axis]
            fits = fits and (size < 0 or size == view.shape[axis])
        PyBuffer_Release(&view)
        if not fits:
            return None
    return arrays


include "_turns.pxi"


cdef class BoundImage:
    cdef ann_plan *plan
    cdef void *grids
    cdef readonly Template template
    cdef readonly tuple variables
    cdef readonly Py_ssize_t arena_bytes

    def __cinit__(self, Template template not None, tuple variables=()):
        self.template, self.variables = template, variables
        self.plan = <ann_plan *>allocated(len(template.image))
        memcpy(self.plan, <const char *>template.image, len(template.image))
        if template.patches:
            template.patch(self.plan, variables)
        self.grids = ann_make_grids(self.plan)
        if self.grids == NULL:
            raise MemoryError
        self.arena_bytes = self.plan.tensor_bytes + self.plan.threads * self.plan.scratch_bytes

    def __dealloc__(self):
        free(self.plan)
        free(self.grids)

    cdef const ptrdiff_t *dimensions(self) noexcept:
        return <const ptrdiff_t *>(<const char *>self.plan + self.plan.dimensions_at)

    def shapes(self):
        cdef const ptrdiff_t *shape = self.dimensions()
        cdef int rank
        shapes = []
        for rank in self.template.ranks:
            shapes.append(tuple([shape[axis] for axis in range(rank)]))
            shape += rank
        return shapes

    def try_run(self, inputs, out):
        if type(inputs) is ndarray:
            inputs = (inputs,)
        if type(out) is ndarray:
            out = (out,)
        return self.execute(inputs, out, NULL) if is_listed(inputs) and (out is None or is_listed(out)) else None

    def try_extend(self, list inputs, list out):
        return self.execute(inputs, out, NULL, True)

    def __call__(self, inputs, out=None):
        return self.checked(self.execute(inputs, out, NULL))

    def time_steps(self, inputs, extended=None):
        seconds = np.zeros(self.plan.step_count + 1)
        outputs = self.execute(inputs, extended, <double *>address(seconds), True)
        return self.checked(outputs), seconds[:self.plan.step_count].tolist()

    def repeat(self, inputs, outputs, turn, end, condition, appends, copies):
        cdef Turns turns = Turns(turn, end, condition, appends, copies)
        self.checked(self.execute(inputs, outputs, NULL, False, &turns.loop))
        return turns.loop.goes_on

    cdef list checked(self, list outputs):
        if outputs is None:
            forms = ", ".join([f"{dtype}{list(shape)}" for dtype, shape in zip(self.template.dtypes, self.shapes())])
            raise InvalidArgumentError(f"CpuAcc needs aligned C-contiguous inputs and separate, writable outputs: {forms}")
        return outputs

    cdef list execute(self, inputs, out, double *seconds, bint extends=False, ann_loop *loop=NULL):
        """The outputs, or None if an array does not fit."""
        cdef tuple ranks = self.template.ranks, dtypes = self.template.dtypes
        cdef Py_ssize_t count = len(ranks), input_count = self.template.input_count, held = 0, index
        if len(inputs) != input_count or (out is not None and len(out) != count - input_count):
            return None
        cdef Py_buffer *views = <Py_buffer *>allocated(count * sizeof(Py_buffer) + (FIRST_ARRAY + count) * sizeof(uintptr_t))
        cdef uintptr_t *bases = <uintptr_t *>(views + count)
        cdef const ptrdiff_t *shape = self.dimensions()
        cdef int rank
        cdef list outputs = []
        try:
            for index in range(count):
                rank = ranks[index]
                if index < input_count:
                    if not borrow(inputs[index], dtypes[index], shape, rank, &views[index], 0):
                        return None
                elif out is None or (extends and out[index - input_count] is None):
                    outputs.append(self.template.new_output(index, shape))
                    PyObject_GetBuffer(outputs[index - input_count], &views[index], PyBUF_WRITABLE)
                else:
                    outputs.append(out[index - input_count])
                    if not borrow(outputs[index - input_count], dtypes[index], shape, rank, &views[index], PyBUF_WRITABLE):
                        return None
                held += 1
                shape += rank
                if out is not None and not extends and index >= input_count and overlaps_earlier(views, index):
                    return None
                bases[FIRST_ARRAY + index] = <uintptr_t>views[index].buf
            self.run_steps(bases, seconds, loop)
            return outputs
        finally:
            for index in range(held):
                PyBuffer_Release(&views[index])
            free(views)

    cdef int run_steps(self, uintptr_t *bases, double *seconds, ann_loop *loop) except -1:
        cdef Arena arena = borrow_arena(self.arena_bytes, self.template)
        bases[0], bases[1] = 0, <uintptr_t>arena.start
        cdef ann_call call = ann_call(bases, arena.start + self.plan.tensor_bytes, seconds, 0)
        cdef ann_outcome outcome = ANN_PAUSED
        while outcome == ANN_PAUSED:
            with nogil:
                outcome = ann_run(self.plan, &call) if loop == NULL else ann_repeat(self.plan, &call, loop)
            if outcome == ANN_PAUSED:
                PyErr_CheckSignals()
        idle_arenas.append(arena)
        if outcome == ANN_REJECTED:
            raise InvalidArgumentError(self.template.complaint(call.next, self.variables))
        return 0
