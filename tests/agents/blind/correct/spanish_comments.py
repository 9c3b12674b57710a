import random

GAMMA = 0.9

def alpha(k):
    return 100 / (100 + k)

def epsilon(k):
    # explorar mucho al principio
    if k < 100:
        return 0.9
    return 90 / k

class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        # valores iniciales pequeños
        self.q = [[random.random() * 0.001 for _ in range(n_actions)] for _ in range(n_states)]
        self.gamma = gamma

    def mejor_accion(self, estado, acciones):
        return max(acciones, key=lambda a: self.q[estado][a])

    def act(self, estado, acciones, epsilon):
        p = min(epsilon, 1)
        modo = random.choices(["explorar", "explotar"], weights=[p, 1 - p])[0]
        if modo == "explorar":
            return random.choice(acciones)
        return self.mejor_accion(estado, acciones)

    def update(self, estado, accion, recompensa, siguiente, acciones_sig, alpha):
        objetivo = recompensa
        if acciones_sig:  # si no es terminal
            objetivo += self.gamma * self.q[siguiente][self.mejor_accion(siguiente, acciones_sig)]
        self.q[estado][accion] += min(alpha, 1) * (objetivo - self.q[estado][accion])
