"""Population-based algorithms: evolutionary, swarm and estimation-of-distribution methods."""

import rofw
from rofw_population.ant_colony import AntColony
from rofw_population.fronts.algorithms import Nsga2, SmsEmoa
from rofw_population.genetic.algorithm import GeneticAlgorithm
from rofw_population.gomea.algorithm import Gomea
from rofw_population.mimic.algorithm import Mimic
from rofw_population.reals.cmaes import Cmaes
from rofw_population.reals.differential_evolution import DifferentialEvolution
from rofw_population.reals.swarm import ParticleSwarm
from rofw_population.strategies import STRATEGIES

rofw.trust_kernels(__name__)


@rofw.hookimpl
def rofw_algorithms() -> list[type[rofw.Algorithm]]:
    return [
        GeneticAlgorithm,
        Mimic,
        Gomea,
        AntColony,
        ParticleSwarm,
        DifferentialEvolution,
        Cmaes,
        Nsga2,
        SmsEmoa,
    ]


@rofw.hookimpl
def rofw_strategies() -> list[rofw.Strategy]:
    return STRATEGIES
