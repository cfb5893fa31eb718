# A part of _native.pyx: what happens between the turns of a plan that is a loop's body.

cdef extern from "plan/repeat.h" nogil:
    ctypedef struct ann_move:
        const char *source
        char *target
        ptrdiff_t bytes
        bint advances

    ctypedef struct ann_loop:
        ann_move *moves
        ptrdiff_t move_count
        const unsigned char *condition
        int64_t *turn
        int64_t end
        bint goes_on

    ann_outcome ann_repeat(const ann_plan *plan, ann_call *call, ann_loop *loop)


cdef class Turns:
    """It points into the arrays, which the caller holds for as long as it is used."""

    cdef ann_loop loop

    def __cinit__(self, turn, int64_t end, condition, list appends, list copies):
        if turn.dtype != np.int64 or turn.size != 1 or condition.nbytes != 1 or turn.item() >= end:
            raise InvalidArgumentError("a loop needs one int64 turn number below its end, and one bool")
        self.loop.condition, self.loop.turn = <const unsigned char *>address(condition), <int64_t *>address(turn)
        self.loop.end = end
        self.loop.moves = <ann_move *>allocated((len(appends) + len(copies) + 1) * sizeof(ann_move))
        for source, target in appends:
            self.add_move(source, target, end - turn.item(), True)
        for source, target in copies:
            self.add_move(source, target, 1, False)

    def __dealloc__(self):
        free(self.loop.moves)

    cdef int add_move(self, source, target, times, bint advances) except -1:
        if not (source.flags.c_contiguous and target.flags.carray and target.nbytes == times * source.nbytes):
            raise InvalidArgumentError("a loop copies between C-contiguous arrays of matching sizes")
        self.loop.moves[self.loop.move_count] = ann_move(
            <const char *>address(source), <char *>address(target), source.nbytes, advances
        )
        self.loop.move_count += 1
        return 0
