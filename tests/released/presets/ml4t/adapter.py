"""ML4T's QLearner: one call learns and acts, and it is never told that an episode has ended."""

import student


def train(env, gamma, alpha, epsilon, episodes):
    learner = student.QLearner(
        num_states=env.nS,
        num_actions=env.nA,
        alpha=alpha,
        gamma=gamma,
        rar=epsilon,
        radr=1.0,
        dyna=0,
        verbose=False,
    )
    for _ in range(episodes):
        state, _ = env.reset()
        action, ended = learner.querysetstate(state), False
        assert action is not None, "querysetstate returns None, and not an action"
        while not ended:
            state, reward, ended, _, _ = env.step(action)
            action = learner.query(state, reward)
            assert ended or action is not None, "query returns None, and not an action"
    return table_of(learner, env.nS, env.nA)


def table_of(learner, n_states, n_actions):
    """It has no set name, and Dyna's table of rewards has the same shape."""

    def fits(value):
        if isinstance(value, dict):
            return len(value) > 0
        is_rows = hasattr(value, "__len__") and getattr(value, "ndim", 2) == 2
        return (
            is_rows and len(value) == n_states and getattr(value[0], "__len__", int)() == n_actions
        )

    tables = {name.lower(): value for name, value in vars(learner).items() if fits(value)}
    assert tables, f"QLearner keeps no table of {n_states} states and {n_actions} actions"
    return tables[min(tables, key=lambda name: ("q" not in name, name.startswith("r")))]
