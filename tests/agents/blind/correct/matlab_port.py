import numpy as np

#%% parameters
GAMMA = 0.9;

def alpha(k):
    return (1 + 5*np.log(k))/k;

def epsilon(k):
    return (1 + 5*np.log(k))/k;

#%% agent
class Agent:
    def __init__(self, n_states, n_actions, gamma, rng):
        self.q = np.zeros([n_states, n_actions]);
        self.gamma = gamma;

    def act(self, state, actions, epsilon):
        A = np.array(actions);
        Qs = self.q[state, A];
        if not np.any(Qs):
            return A[np.random.randint(A.size)];
        idx = np.argmax(Qs);
        if np.random.rand() < epsilon and A.size > 1:
            A = np.delete(A, idx);      # A(idx) = []
            return A[np.random.permutation(A.size)[0]];
        return A[idx];

    def update(self, state, action, reward, next_state, next_actions, alpha):
        Q = self.q;
        M = 0;
        if np.size(next_actions) > 0:
            M = np.max(Q[next_state, :]);
        Q[state, action] = Q[state, action] + alpha*(reward + self.gamma*M - Q[state, action]);
