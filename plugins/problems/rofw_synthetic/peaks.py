"""Problems that depend only on the runs at the two ends of a bit string."""

import rofw
from rofw import Array
from rofw_synthetic.counting import SizedFamily


@rofw.kernel
def measure_run(x: Array, start: int, direction: int, bit: int) -> int:
    """Return the length of the run of `bit` that begins at `start`, in `direction` (±1)."""
    i = start
    while 0 <= i < x.size and x[i] == bit:
        i += direction
    return (i - start) * direction


@rofw.kernel
def _measure_run_after_flip(x: Array, start: int, direction: int, length: int, i: int) -> int:
    """Return the length, after flipping `x[i]`, of the run of `length` bits at the end `start`."""
    depth = (i - start) * direction
    if depth > length:
        return length
    if 0 < depth < length:
        return depth
    return depth + 1 + measure_run(x, i + direction, direction, 1 - x[i])


def _make_kernels(evaluate_runs: rofw.Kernel) -> tuple[rofw.Kernel, ...]:
    """Return the objective, delta, reset and commit kernels for a function of the end runs.

    Its signature is `evaluate_runs(t, n, first bit, head length, last bit, tail length)`.
    """

    @rofw.kernel
    def evaluate_solution(t: int, x: Array) -> int:
        head, tail = measure_run(x, 0, 1, x[0]), measure_run(x, x.size - 1, -1, x[-1])
        return int(evaluate_runs(t, x.size, x[0], head, x[-1], tail))

    @rofw.kernel
    def reset_state(end_runs: rofw.Record, x: Array) -> None:
        end_runs.head = measure_run(x, 0, 1, x[0])
        end_runs.tail = measure_run(x, x.size - 1, -1, x[-1])

    @rofw.kernel
    def compute_delta(end_runs: rofw.Record, x: Array, move: rofw.Move) -> int:
        i, last = move.i, x.size - 1
        head = _measure_run_after_flip(x, 0, 1, end_runs.head, i)
        tail = _measure_run_after_flip(x, last, -1, end_runs.tail, i)
        after = evaluate_runs(
            end_runs.t, x.size, x[0] ^ (i == 0), head, x[last] ^ (i == last), tail
        )
        return int(
            after - evaluate_runs(end_runs.t, x.size, x[0], end_runs.head, x[last], end_runs.tail)
        )

    @rofw.kernel
    def commit_move(end_runs: rofw.Record, x: Array, move: rofw.Move) -> None:
        end_runs.head = _measure_run_after_flip(x, 0, 1, end_runs.head, move.i)
        end_runs.tail = _measure_run_after_flip(x, x.size - 1, -1, end_runs.tail, move.i)
        x[move.i] = move.j

    return evaluate_solution, compute_delta, reset_state, commit_move


@rofw.kernel
def _evaluate_leading_ones(t: int, n: int, first: int, head: int, last: int, tail: int) -> int:
    return head * first


@rofw.kernel
def _evaluate_four_peaks(t: int, n: int, first: int, head: int, last: int, tail: int) -> int:
    ones, zeros = head * first, tail * (1 - last)
    return max(ones, zeros) + n * (min(ones, zeros) > t)


@rofw.kernel
def _evaluate_six_peaks(t: int, n: int, first: int, head: int, last: int, tail: int) -> int:
    return max(head, tail) + n * ((min(head, tail) > t) & (first != last))


_KERNELS = {
    evaluate_runs: _make_kernels(evaluate_runs)
    for evaluate_runs in (_evaluate_leading_ones, _evaluate_four_peaks, _evaluate_six_peaks)
}


def _build_problem(evaluate_runs: rofw.Kernel, n: int, t: int, optimum: int) -> rofw.Problem:
    objective, change, reset, commit = _KERNELS[evaluate_runs]

    def make_state() -> object:
        return rofw.record(t=t, head=0, tail=0)

    delta = rofw.Delta(change, reset=reset, commit=commit, state=make_state, exact=True)
    return rofw.Problem(objective, rofw.Bits(n), "max", optimum, data=t, deltas={"set": delta})


class LeadingOnes(SizedFamily, name="leading-ones", reproducible=True):
    """Maximize the number of ones before the first zero."""

    objective_label = "leading ones"

    def build(self) -> rofw.Problem:
        return _build_problem(_evaluate_leading_ones, self.n, 0, self.n)


class PeaksFamily(SizedFamily):
    objective_label = "fitness"

    t: int | None = rofw.param(
        None, low=0, help="Both runs must be longer than this for the bonus. By default n/10."
    )

    def validate(self) -> None:
        if self.t is None:
            self.t = -(-self.n // 10)

    @property
    def threshold(self) -> int:
        return self.t or 0

    @property
    def max_value(self) -> int:
        """The optimum: one run of length t + 1 and the other of the rest, if both exceed t."""
        shortest = self.threshold + 1
        return 2 * self.n - shortest if 2 * shortest <= self.n else self.n


class FourPeaks(PeaksFamily, name="four-peaks", reproducible=True):
    """The longer of the leading ones and the trailing zeros, plus n if both exceed t.

    From Baluja and Caruana (1995).
    """

    def build(self) -> rofw.Problem:
        return _build_problem(_evaluate_four_peaks, self.n, self.threshold, self.max_value)


class SixPeaks(PeaksFamily, name="six-peaks", reproducible=True):
    """The larger of Four Peaks of the bits and of their complement.

    From De Bonet, Isbell and Viola (1997).
    """

    def build(self) -> rofw.Problem:
        return _build_problem(_evaluate_six_peaks, self.n, self.threshold, self.max_value)
