"""The Gymnasium environment."""

import string
from collections.abc import Mapping
from typing import Any, get_args

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.house import House
from execstate.core.record import USES_FIXTURE, USES_OBJECT, Action, Episode, TaskType
from execstate.envs.backends import require_backend
from execstate.envs.simulation import Shot, Simulation
from execstate.envs.world.recording import episode_record

TASK_TYPES: tuple[TaskType, ...] = get_args(TaskType)
FRAMES = 4

Observation = dict[str, Any]


class HouseEnv(gymnasium.Env[Observation, Mapping[str, Any] | Action]):
    """One cell in its house, for a policy of your own.

    ## Actions

    A ``Dict`` of three ``Discrete`` spaces. ``task_type`` indexes ``env.task_types``, ``object``
    indexes ``env.objects`` and ``fixture`` indexes ``env.fixtures``; a skill ignores those that it
    does not use. ``step`` also takes an `Action`, which names them instead and
    can carry the policy's ``reasoning`` and ``holding`` into the record.

    | skill | what it does |
    |---|---|
    | ``navigate(fixture)`` | drives to the fixture's site and faces it |
    | ``pick(object)`` | lifts an object that is here and not shut in; a full hand drops its load |
    | ``pick_and_place(object, fixture)`` | drives there, and puts the object down if it is held |
    | ``open``, ``close``, ``press(fixture)`` | work at that fixture, even with a full hand |
    | ``done`` | ends the episode |
    | ``invalid`` | wastes the turn |

    A manipulation slips with the chance ``conditions.slip``, never three times running, and then
    has no effect. An impossible action takes its turn, and is not an error.

    ## Observations

    | key | value |
    |---|---|
    | ``view`` | the frame at rest, which depends on the state alone |
    | ``frames`` | the last skill's four frames, ending with ``view``; at the start, ``view`` × 4 |
    | ``times`` | when each was taken, in simulated seconds |
    | ``worked`` | only with ``conditions.feedback``: 1 if the last skill worked, else 0 |

    A frame is a caption or, if ``conditions.observe`` is ``"pixels"``, an RGB array.

    ## Info

    The ground truth, which a policy must not see: ``state``, ``reached`` (a flag for each unit),
    ``goal_holds`` and ``end``, and after a step ``ok`` and ``slipped``.

    ## Start

    ``reset(seed=s)`` puts the house in the cell's start state. The seed decides which tries slip
    and when a caption misses the hand, exactly as in a run with that seed. With no seed, the next
    is drawn from the environment's generator.

    ## Reward and end

    ``done`` terminates the episode, with a reward of 1 if the goal holds; every other reward is 0.
    It is truncated after ``cell.budget`` turns, or five equal actions in a row that change nothing.
    ``record`` then gives the episode in the form that the audit reads.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 1}
    task_types = TASK_TYPES

    def __init__(
        self,
        house: House,
        cell: Cell,
        conditions: Conditions | None = None,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise UserError(f"render_mode must be 'rgb_array', 'ansi' or None, not {render_mode!r}")
        if cell.house != house.id:
            raise UserError(f"cell {cell.id!r} is set in house {cell.house!r}, not {house.id!r}")
        self.house, self.cell = house, cell
        self.conditions = conditions or Conditions()
        self.render_mode = render_mode
        require_backend(self.conditions)
        self.objects = tuple(cell.objects)
        self.fixtures = tuple(house.sites)
        self.action_space = spaces.Dict(
            task_type=spaces.Discrete(len(TASK_TYPES)),
            object=spaces.Discrete(max(len(self.objects), 1)),
            fixture=spaces.Discrete(max(len(self.fixtures), 1)),
        )
        self.observation_space = self._observation_space()
        self._episode: Simulation | None = None
        self._seed = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self._episode = Simulation(self.house, self.cell, self._seed, self.conditions)
        return self._observation((self._episode.current,) * FRAMES, worked=False), self._info()

    def step(
        self, action: Mapping[str, Any] | Action
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        world = self._simulation.world
        if world.end:
            raise gymnasium.error.ResetNeeded(f"the episode has ended ({world.end}); call reset")
        step = self._simulation.step(action if isinstance(action, Action) else self._named(action))
        info = self._info() | {"ok": step.outcome.ok, "slipped": step.outcome.slipped}
        observation = self._observation(step.shots, step.outcome.ok)
        terminated, truncated = world.end == "done", world.end in ("budget", "guard")
        return observation, float(world.success), terminated, truncated, info

    def render(self) -> Any:
        """The current view: its picture, or with ``ansi`` its caption."""
        if self.render_mode is None:
            return None
        shot = self._simulation.current
        return shot.caption if self.render_mode == "ansi" else self._picture(shot)

    def record(self, *, arm: str, model: str) -> Episode:
        """The finished episode, filed under these names for your memory design and policy."""
        world = self._simulation.world
        return episode_record(
            world, arm=arm, model=model, seed=self._seed, conditions=self.conditions
        )

    @property
    def _simulation(self) -> Simulation:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._episode

    def _named(self, action: Mapping[str, Any]) -> Action:
        if not self.action_space.contains(action):
            raise UserError(f"{action!r} is neither an Action nor in {self.action_space}")
        task_type = TASK_TYPES[action["task_type"]]
        uses_object = task_type in USES_OBJECT and self.objects
        uses_fixture = task_type in USES_FIXTURE and self.fixtures
        return Action(
            task_type=task_type,
            object_id=self.objects[action["object"]] if uses_object else None,
            surface_id=self.fixtures[action["fixture"]] if uses_fixture else None,
        )

    def _observation_space(self) -> spaces.Dict:
        conditions = self.conditions
        frame: spaces.Space[Any]
        if conditions.observe == "pixels":
            shape = (conditions.image_height, conditions.image_width, 3)
            frame = spaces.Box(0, 255, shape, np.uint8)
        else:
            names = [room.name for room in self.house.rooms]
            names += [thing.description for thing in (*self.house.fixtures, *self.house.objects)]
            letters = set(string.ascii_letters + " |:;,()").union(*names)
            longest = 200 + (len(names) + 3) * (2 * max(map(len, names)) + 16)
            frame = spaces.Text(longest, charset="".join(sorted(letters)))
        observation = spaces.Dict(
            view=frame,
            frames=spaces.Tuple([frame] * FRAMES),
            times=spaces.Box(0, float(np.finfo(np.float32).max), (FRAMES,), np.float64),
        )
        if conditions.feedback:
            observation["worked"] = spaces.Discrete(2)
        return observation

    def _observation(self, shots: tuple[Shot, ...], worked: bool) -> Observation:
        pixels = self.conditions.observe == "pixels"
        frames = tuple(self._picture(shot) if pixels else shot.caption for shot in shots)
        view = frames[-1] if isinstance(frames[-1], str) else frames[-1].copy()
        times = np.array([shot.time for shot in shots])
        observation = {"view": view, "frames": frames, "times": times}
        return observation | ({"worked": np.int64(worked)} if self.conditions.feedback else {})

    def _picture(self, shot: Shot) -> NDArray[np.uint8]:
        size = self.conditions.image_width, self.conditions.image_height
        return self._simulation.stage.render(shot.view, size)

    def _info(self) -> dict[str, Any]:
        world = self._simulation.world
        return {
            "state": world.state.model_dump(),
            "reached": list(world.progress.reached),
            "goal_holds": world.progress.goal_holds,
            "end": world.end,
        }
