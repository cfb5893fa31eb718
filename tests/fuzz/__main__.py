"""Runs cases in a child process, so that a crash or a hang is one more fault in the report."""

import argparse
import faulthandler
import multiprocessing
import signal
import sys
import traceback
from collections import Counter

from tests.fuzz.cases import KINDS, run_case

_CPU_SECONDS_PER_CASE = 30


def main():
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="of each kind (default: %(default)s)")
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--kind", action="append", choices=KINDS, help="default: all")
    args = parser.parse_args()
    total, places = Counter(), set()
    for kind in args.kind or KINDS:
        outcomes = Counter()
        for number, outcome, place, details in _supervised(kind, range(args.first, args.first + args.cases)):
            outcomes[outcome] += 1
            if outcome == "faulted" and place not in places:
                places.add(place)
                print(f"FAULT at --kind {kind} --first {number} --cases 1\n{details}", flush=True)
        print(f"{kind}: {_summary(outcomes)}", flush=True)
        total += outcomes
    print(f"{total.total():,} cases: {_summary(total)}")
    return int(total["faulted"] > 0)


def _summary(outcomes):
    return ", ".join(f"{outcomes[each]:,} {each}" for each in ("ran", "refused", "faulted"))


def _supervised(kind, numbers):
    while numbers:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=_work, args=(kind, numbers, sender), daemon=True)
        child.start()
        sender.close()
        for index, number in enumerate(numbers):
            try:
                yield number, *receiver.recv()
            except EOFError:
                child.join()
                death = "it took too long" if child.exitcode == -signal.SIGPROF else f"status {child.exitcode}"
                yield number, "faulted", (kind, number), f"The process ended: {death}.\n"
                numbers = numbers[index + 1 :]
                break
        else:
            child.join()
            return


def _work(kind, numbers, sender):
    faulthandler.register(signal.SIGPROF, chain=True)
    for number in numbers:
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_CASE)
        try:
            sender.send((run_case(kind, number), None, None))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = (kind, number) if isinstance(error, AssertionError) else (frame.filename, frame.lineno)
            sender.send(("faulted", place, "".join(traceback.format_exception(error, limit=-5))))


if __name__ == "__main__":
    sys.exit(main())
