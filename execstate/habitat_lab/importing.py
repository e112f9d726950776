"""Rearrange episodes as restore cells, in the scenes that they name."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from execstate.core.cell import Cell
from execstate.core.errors import UserError
from execstate.core.house import Fixture, House, Item
from execstate.core.progress import with_progress
from execstate.core.record import State, Unit
from execstate.core.seeding import keyed_random
from execstate.envs.backends.habitat.axes import Y_UP, z_up
from execstate.envs.houses.checks import house_fault
from execstate.envs.houses.naming import short_ids
from execstate.envs.houses.packed import PACKED_SUFFIX, save_packed
from execstate.envs.scene.bodies import door_move
from execstate.envs.scene.geometry import Floats, rotation, to_local
from execstate.habitat_lab.episode_files import (
    Matrix,
    RearrangeEpisode,
    missing_files,
    read_episodes,
    scene_file,
)
from execstate.habitat_lab.fixtures import MeasuredFixture, kind_named
from execstate.habitat_lab.furnished import Furnished
from execstate.habitat_lab.loading import load_scene
from execstate.habitat_lab.scenes import writing_into
from execstate.oracle_plan import Suite, load_suite, save_suite
from execstate.oracle_plan.build import MAX_CELLS
from execstate.oracle_plan.check import check_cell
from execstate.oracle_plan.draft import OBJECTS_IN_PLAY
from execstate.oracle_plan.planner import make_plan
from execstate.oracle_plan.wording import at, it, the

_AJAR = 0.3
"""A door that is at least this far open counts as open."""
_OFF_A_RECEPTACLE = 0.15


def import_episodes(
    path: Path, folder: Path, root: Path = Path(), episodes: int | None = None
) -> Suite:
    """Save a file's episodes, or its first few, as a suite in a new or empty folder.

    ``root`` is the folder that the file's paths start from. The suite keeps its own copy of the
    scenes' meshes. An episode that makes no cell is listed in ``skipped``, with the reason.

    Each episode becomes a restore cell in a house of its own:

    - Each target is a unit: carry it from the fixture that bears it to the one under its goal.
    - Other rigid objects are in play, up to 12 objects in all. The rest are scenery.
    - An object's receptacles in the open make one surface, and those behind doors make one
      container. A container starts open if a door is over 30% open.
    - Semantic regions are rooms. A thing's kind comes from the lexicon, or else from its asset's
      name.
    - Fixtures that look alike in one room are numbered. Only captions can show that number.

    Only one storey is used, and no shelf above 1.6 m or on a door. Meshes keep their base colour
    and its texture, but not glass, normal maps or the scene's lights.
    """
    path, folder, root = Path(path), Path(folder), Path(root)
    if episodes is not None and not 1 <= episodes <= MAX_CELLS:
        raise UserError(f"1 to {MAX_CELLS:,} episodes can be imported, not {episodes:,}")
    with writing_into(folder), TemporaryDirectory() as scratch:
        listed = read_episodes(path, episodes or MAX_CELLS + 1)
        if len(listed) > MAX_CELLS:
            raise UserError(f"{path}: over {MAX_CELLS:,} episodes; take fewer with --episodes")
        if missing := missing_files(listed, root):
            raise UserError(
                f"{path}: its {len(listed)} episodes name {len(missing)} files that are not under "
                f"{root.absolute()}; give the folder that has them as --root\n" + "\n".join(missing)
            )
        suite = _convert(listed, root, Path(scratch))
        if not suite.cells:
            name, reason = next(iter(suite.skipped.items()))
            raise UserError(f"{path}: no episode makes a cell ({name}: {reason})")
        copytree(scratch, folder / "scenes")
        save_suite(suite, folder)
    return replace(load_suite(folder), skipped=suite.skipped)


def _convert(listed: Sequence[RearrangeEpisode], root: Path, scenes: Path) -> Suite:
    groups: dict[tuple[str, ...], list[RearrangeEpisode]] = {}
    for episode in listed:
        key = episode.scene_dataset_config, episode.scene_id, *episode.additional_obj_config_paths
        groups.setdefault(key, []).append(episode)
    made: dict[str, tuple[House, Cell]] = {}
    skipped: dict[str, str] = {}
    names = set()
    for (dataset, scene_id, *folders), group in with_progress(groups.items(), "Scenes read"):
        stem = re.sub(r"[^\w-]+", "-", Path(scene_id).name.split(".")[0].lower())[:48]
        name = next(n for n in (f"{stem}{'_' * copy}" for copy in count()) if n not in names)
        names.add(name)
        templates = sorted({template for episode in group for template, _ in episode.rigid_objs})
        config = Path(dataset) if dataset == "default" else root / dataset
        try:
            scene = scene_file(group[0], root)
            furnished = Furnished(
                name, load_scene(config, scene, [root / f for f in folders], templates)
            )
        except (ValueError, OSError) as error:
            skipped |= {f"episode {e.episode_id}": f"{scene_id}: {error}" for e in group}
            continue
        file = scenes / f"{name}{PACKED_SUFFIX}"
        meshes = {
            "scene": f"../scenes/{file.name}",
            "scene_digest": save_packed(file, furnished.packed),
        }
        for episode in group:
            try:
                house, cell = _Conversion(episode, furnished).result(f"{name}-{episode.episode_id}")
                made[episode.episode_id] = house.model_copy(update=meshes), cell
            except (ValueError, UserError) as error:
                skipped[f"episode {episode.episode_id}"] = str(error)
    pairs = [made[episode.episode_id] for episode in listed if episode.episode_id in made]
    return Suite({house.id: house for house, _ in pairs}, [cell for _, cell in pairs], skipped)


class _Conversion:
    """One episode. Its house has every object where it belongs, and its cell displaces some."""

    def __init__(self, episode: RearrangeEpisode, scene: Furnished) -> None:
        self._episode, self._scene = episode, scene

    def result(self, name: str) -> tuple[House, Cell]:
        episode, scene = self._episode, self._scene
        objects = list(episode.objects())
        if strangers := episode.targets.keys() - {handle for handle, _, _ in objects}:
            raise ValueError(f"its target {min(strangers)} is not among its rigid_objs")
        if absent := {template for _, template, _ in objects} - scene.templates.keys():
            raise ValueError(f"Habitat cannot find or load its object {min(absent)}")
        items, starts = [], {}
        for handle, template, matrix in objects:
            start = self._holder(template, matrix, episode.name_to_receptacle.get(handle))
            home = start
            if handle in episode.targets:
                home = self._holder(template, matrix := episode.targets[handle], None)
                for word, fixture in (("start", start), ("goal", home)):
                    if fixture is None:
                        raise ValueError(f"the {word} of {handle} is on no usable receptacle")
                    if fixture.site is None:
                        raise ValueError(
                            f"the robot cannot reach {fixture.source}, the {word} of {handle}"
                        )
            if start and start.site:
                starts[handle] = start.id
            items.append(self._item(handle, template, matrix, home))
        ids = _object_ids(items, {fixture.id for fixture in scene.fixtures.values()}, name)
        x, y, _ = z_up(episode.start_position).tolist()
        house = House(
            id=name,
            rooms=scene.rooms,
            walls=(),
            fixtures=tuple(sorted(scene.fixtures.values(), key=lambda fixture: fixture.id)),
            objects=tuple(
                sorted((i.model_copy(update={"id": ids[i.id]}) for i in items), key=lambda i: i.id)
            ),
            entry=scene.standing.entry((x, y)),
        )
        if fault := house_fault(house):
            raise ValueError(fault)
        others = [handle for handle in starts if handle not in episode.targets]
        in_play = [*episode.targets, *others][: max(OBJECTS_IN_PLAY[1], len(episode.targets))]
        return house, self._cell(house, {ids[handle]: starts[handle] for handle in in_play})

    def _cell(self, house: House, on: dict[str, str]) -> Cell:
        moves = [(house.object_by_id[item], place) for item, place in on.items()]
        moves = [(item, place) for item, place in moves if item.home != place]
        if not moves:
            raise ValueError("every target starts on the piece of furniture that it must go to")
        units = tuple(Unit(kind="place", object=item.id, fixture=item.home) for item, _ in moves)
        opened = [
            self._scene.fixtures[one.placement["id"]]
            for one in self._scene.found
            if max(self._ajar(one), default=0) > _AJAR
        ]
        start = State(
            at=None,
            held=None,
            on=dict(sorted(on.items())),
            open=tuple(sorted(fixture.id for fixture in opened if fixture.site)),
            presses={},
        )
        fixtures = house.fixture_by_id
        sentences = [
            f"Pick up {the(item)}, now {at(house, fixtures[place])}, "
            f"and put {it(item)} back {at(house, fixtures[item.home or ''])}."
            for item, place in moves
        ]
        cell = Cell(
            id=f"restore-{int(self._episode.episode_id):03}",
            family="restore",
            house=house.id,
            instruction=" ".join(sentences),
            start=start,
            units=units,
            plan=make_plan(house, start, units),
        )
        check_cell(house, cell)
        return cell

    def _ajar(self, one: MeasuredFixture) -> Iterator[float]:
        """How far open the episode has each of a fixture's doors."""
        states = self._episode.ao_states.get(one.handle, {})
        for link, joint in one.joints.items():
            yield (states.get(link, joint.shut) - joint.shut) / (joint.opened - joint.shut)

    def _underside(self, template: str, matrix: Matrix) -> tuple[Floats, float]:
        """The point under the middle of an object's box, and the box's heading."""
        placement = self._scene.templates[template][0]
        pose = np.array(matrix)
        turn, half = Y_UP.T @ pose[:3, :3] @ Y_UP, np.array(placement["size"]) / 2
        middle = turn @ np.add(placement["position"], (0, 0, half[2])) + z_up(pose[:3, 3])
        middle[2] -= abs(turn[2]) @ half + self._scene.floor
        return middle, math.atan2(turn[1, 0], turn[0, 0])

    def _holder(self, template: str, matrix: Matrix, named: str | None) -> Fixture | None:
        """The fixture whose receptacle the episode names or, failing that, is under the object."""
        point, options = self._underside(template, matrix)[0], []
        for one in self._scene.found:
            for place in one.places:
                local = to_local(one.frame, point)
                if place.support.door is not None:
                    local -= door_move(one.shape.doors[0], next(self._ajar(one)))[1]
                gap = place.outline.distance(shapely.Point(local[:2]))
                gap += abs(local[2] - place.support.centre[2])
                options.append((-1 if place.name == named else gap, one.placement["id"]))
        gap, source = min(options)
        return self._scene.fixtures[source] if gap < _OFF_A_RECEPTACLE else None

    def _item(self, handle: str, template: str, matrix: Matrix, home: Fixture | None) -> Item:
        placement, piece, colour = self._scene.templates[template]
        point, yaw = self._underside(template, matrix)
        for one in self._scene.found:
            if home and one.placement["id"] == home.source and one.places[0].support.door == 0:
                shift = door_move(one.shape.doors[0], next(self._ajar(one)))[1]
                point -= rotation(one.frame.yaw) @ shift
        x, y, z = point.round(3).tolist()
        return Item(
            id=handle,
            kind=kind_named(piece.category, piece.handle, "object"),
            colour=colour,
            room=home.room if home else self._scene.room_at((x, y)),
            position=(x, y, z),
            yaw=round(yaw, 4),
            size=placement["size"],
            source=template,
            home=home.id if home else None,
        )


def _object_ids(items: Sequence[Item], taken: set[str], house: str) -> dict[str, str]:
    """A scene may have a box with a receptacle, and its episode a box to carry."""
    ids = short_ids(items, keyed_random("names", house))
    return {handle: f"small_{name}" if name in taken else name for handle, name in ids.items()}
