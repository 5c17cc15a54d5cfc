"""Synthetic benchmarks: pseudo-Boolean functions, and continuous test functions."""

import rofw
from rofw_synthetic.continuous_peaks import ContinuousPeaks
from rofw_synthetic.counting import FlipFlop, OneMax, Trap
from rofw_synthetic.functions.ackley import Ackley
from rofw_synthetic.functions.multi_objective import Dtlz, Zdt
from rofw_synthetic.functions.rosenbrock import Rosenbrock
from rofw_synthetic.functions.separable import Quartic, Rastrigin, Sphere
from rofw_synthetic.peaks import FourPeaks, LeadingOnes, SixPeaks

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_problems() -> list[type[rofw.ProblemFamily]]:
    on_bits = [OneMax, FlipFlop, FourPeaks, SixPeaks, ContinuousPeaks, LeadingOnes, Trap]
    on_reals = [Sphere, Rosenbrock, Rastrigin, Ackley, Quartic, Zdt, Dtlz]
    return [*on_bits, *on_reals]
