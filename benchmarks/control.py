"""TD on a random walk, and Sarsa on MountainCar: `python benchmarks/control.py walk|car|speed`."""

import argparse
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


def mountain_car():
    env = gymnasium.make("MountainCar-v0")
    return env, tracking.TileCoder(env.observation_space.low, env.observation_space.high)


def speed():
    """Both agents replay the steps that a third took, so the environment is not timed."""
    env, coder = mountain_car()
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


def car():
    env, coder = mountain_car()
    agents = {
        "tracking": tracking.Sarsa(3, coder),
        "converging": tracking.Sarsa(3, coder, tracking.Decaying(0.1)),
    }
    print(worlds.experiment(env, agents, runs=10, episodes=250, burn_in=0.8))


def walk():
    """The greatest error of the five values, in the best and the worst of six seeds."""

    def error(step, episodes, seed):
        random, model = np.random.default_rng(seed), tracking.TD(step)
        for _ in range(episodes):
            place = 2
            while 0 <= place < 5:
                x, place = {"at": "ABCDE"[place]}, place + 2 * int(random.integers(2)) - 1
                model.learn_one(x, float(place == 5), done=place in (-1, 5))
        return max(abs(model.predict_one({"at": at}) - n / 6) for n, at in enumerate("ABCDE", 1))

    for episodes in 5000, 20_000:
        for step in tracking.Decaying(1), tracking.Swift():
            errors = [error(step, episodes, seed) for seed in range(6)]
            print(f"{episodes:,} episodes, {step}: {min(errors):.3f} to {max(errors):.3f}")


if __name__ == "__main__":
    jobs = {"walk": walk, "car": car, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    jobs[parser.parse_args().job]()
