"""The reference library: worlds, schedules, the episode loop, the textbook agent and the optimum.

It imports nothing from the grader, and counts states and actions from 0.

>>> from reference import optimum, schedules, worlds
>>> from reference.agent import train
>>> world = worlds.cheese()
>>> rates = schedules.tabulate(lambda k: 0.5, longest=100)
>>> run = train(world, gamma=1.0, alphas=rates, epsilons=rates, seed=1)
>>> len(run.route().path) == len(optimum.optimal_route(world, gamma=1.0).path)
True
"""
