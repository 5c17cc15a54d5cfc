"""Local optimization of real variables: gradient-based solvers, Nelder-Mead and COBYQA."""

import rofw
from rofw_gradient.constrained import Cobyqa, Slsqp
from rofw_gradient.first_order import Adam, GradientDescent, Rprop
from rofw_gradient.least_squares import LevenbergMarquardt
from rofw_gradient.solvers import ConjugateGradient, Lbfgs, NelderMead, Newton
from rofw_gradient.strategies import STRATEGIES


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    solvers = [Newton, ConjugateGradient, Lbfgs, LevenbergMarquardt, NelderMead, Slsqp, Cobyqa]
    return [GradientDescent, Rprop, Adam, *solvers]


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return STRATEGIES
