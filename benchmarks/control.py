"""Sarsa on MountainCar, and its speed beside plain NumPy: `python benchmarks/control.py`."""

import time

import gymnasium
import numpy as np

from streamshift import tracking, worlds

TILINGS = TILES = 8


class NumPySarsa:
    """Sarsa(λ) with replacing traces, as in Sutton and Barto, on the tiles of our coder."""

    def __init__(self, low, high):
        self.low, self.scale = low, TILES / (high - low)
        self.shifts = np.outer(range(TILINGS), [1, 3]) / TILINGS % 1
        self.strides = np.array([TILES + 2, 1])
        self.offsets = np.arange(TILINGS) * (TILES + 2) ** 2
        self.weights, self.trace = np.zeros((2, 3, TILINGS * (TILES + 2) ** 2))
        self.random, self.last, self.reward = np.random.default_rng(0), None, 0.0

    def indices(self, observation):
        cells = ((observation - self.low) * self.scale + self.shifts).astype(int)
        return self.offsets + cells @ self.strides

    def act(self, observation):
        active = observation if observation.dtype.kind == "i" else self.indices(observation)
        values = self.weights[:, active].sum(axis=1)
        action = self.random.integers(3) if self.random.random() < 0.01 else values.argmax()
        if self.last:
            self.update(self.reward + values[action])
        self.trace *= 0.9
        self.trace[action, active] = 1.0
        self.last = action, active
        return action

    def learn(self, reward, done):
        self.reward = reward
        if done:
            self.update(reward)
            self.trace[:], self.last = 0.0, None

    def update(self, target):
        self.weights += 0.2 / TILINGS * (target - self.weights[self.last].sum()) * self.trace


def microseconds(agent, steps):
    start = time.process_time()
    for observation, reward, done in steps:
        agent.act(observation)
        agent.learn(reward, done)
    return 1e6 * (time.process_time() - start) / len(steps)


def speed(env, coder):
    """Both agents replay the steps that a third took, so the environment is not timed."""
    agent, steps, observation = tracking.Sarsa(3, coder), [], env.reset(seed=0)[0]
    for _ in range(30_000):
        following, reward, done, cut, _ = env.step(agent.act(observation))
        agent.learn(reward, done or cut)
        steps.append((observation, reward, done or cut))
        observation = env.reset()[0] if done or cut else following
    space = env.observation_space
    plain = NumPySarsa(space.low, space.high)
    assert np.array_equal(plain.indices(steps[0][0]), coder.indices(steps[0][0]))
    tiled = [(coder.indices(observation), *rest) for observation, *rest in steps]
    for name, features, given in ("observations", coder, steps), ("indices", coder.size, tiled):
        pairs = [(tracking.Sarsa(3, features), NumPySarsa(space.low, space.high)) for _ in range(5)]
        ours, theirs = np.min([[microseconds(a, given) for a in pair] for pair in pairs], axis=0)
        print(f"From {name}: {ours:.2f} µs a step, NumPy {theirs:.2f}, ratio {theirs / ours:.1f}")


def learning(env, coder):
    agents = {
        "tracking": tracking.Sarsa(3, coder),
        "converging": tracking.Sarsa(3, coder, tracking.Decaying(0.1)),
    }
    print(worlds.experiment(env, agents, runs=10, episodes=250, burn_in=0.8))


if __name__ == "__main__":
    car = gymnasium.make("MountainCar-v0")
    tiles = tracking.TileCoder(car.observation_space.low, car.observation_space.high)
    speed(car, tiles)
    learning(car, tiles)
