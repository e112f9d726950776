"""Trains a recurrent policy and a memoryless one with Stable-Baselines3, and audits both.

    pip install sb3-contrib
    python examples/train_recurrent.py [STEPS] [SEED]

Both learn one cell of the hard suite from captions. The oracle drives during training, and the
reward is 1 for naming its action. They are then audited driving alone, on seeds not trained on.
Tests compare whole cells, so with one cell the table can find no difference, however large.
"""

import sys
from zlib import crc32

import gymnasium
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from execstate.audit import make_table
from execstate.core.record import Action
from execstate.report import print_table

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 40_000
SEED = int(sys.argv[2]) if len(sys.argv) > 2 else 0
CELL = {"suite": "hard", "family": "restore", "index": 1, "drops": 0, "housemate": 0}
FEATURES = 256


class Simplified(gymnasium.Wrapper):
    """The last skill's captions as hashed phrases; the plan's actions and done as a menu."""

    def __init__(self, taught: bool = True):
        super().__init__(gymnasium.make("execstate/House-v0", **CELL))
        self.menu = [*dict.fromkeys(self.unwrapped.cell.plan), Action(task_type="done")]
        self.action_space = gymnasium.spaces.Discrete(len(self.menu))
        self.observation_space = gymnasium.spaces.Box(0, 1, (FEATURES,))
        self.taught = taught

    def reset(self, **arguments):
        observation, self.info = self.env.reset(**arguments)
        return self.features(observation), self.info

    def step(self, choice):
        chosen, oracle = self.menu[choice], Action(**self.info["oracle"])
        observation, _, *ended, self.info = self.env.step(oracle if self.taught else chosen)
        return self.features(observation), float(chosen.key == oracle.key), *ended, self.info

    def features(self, observation):
        vector = np.zeros(FEATURES, np.float32)
        for number, caption in enumerate(observation["frames"]):
            for phrase in caption.split("|"):
                vector[crc32(f"{number}{phrase}".encode()) % FEATURES] = 1
        return vector


torch.set_num_threads(1)
shared = {"gamma": 0, "n_steps": 64, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-3}
shared |= {"ent_coef": 0.02, "seed": SEED, "device": "cpu"}
lstm = {"lstm_hidden_size": 64, "shared_lstm": True, "enable_critic_lstm": False}
learners = {
    "nomem": PPO("MlpPolicy", make_vec_env(Simplified, 8), **shared),
    "lstm": RecurrentPPO(
        "MlpLstmPolicy", make_vec_env(Simplified, 8), policy_kwargs=lstm, **shared
    ),
}
env, episodes = Simplified(taught=False), []
for arm, learner in learners.items():
    learner.learn(STEPS)
    for seed in range(10**6, 10**6 + 100):
        (features, info), state = env.reset(seed=seed), None
        while not info["end"]:
            choice, state = learner.predict(features, state, deterministic=True)
            features, *_, info = env.step(choice)
        episodes.append(env.unwrapped.record(arm=arm, model=f"PPO, {STEPS:,} steps"))

print_table(make_table(episodes))
