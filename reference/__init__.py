"""What is right: worlds, schedules, the trial loop, the textbook agent and the exact optimum.

A small library of its own, which imports nothing from the grader. It counts from 0.

    from reference import optimum, schedules, worlds
    from reference.agent import train

    world = worlds.cheese()
    rates = schedules.tabulate(lambda k: 0.5, longest=100)
    run = train(world, gamma=1.0, alphas=rates, epsilons=rates, seed=1)
    print(run.route().path, optimum.optimal_route(world, gamma=1.0).path)
"""
