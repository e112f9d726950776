import pytest

from execstate.core.house import Fixture, House, Item, Pose, Room
from execstate.envs.shapes.kinds import FIXTURE_KINDS, OBJECT_KINDS
from execstate.oracle_plan import build_suite


@pytest.fixture(scope="session")
def suite():
    return build_suite()


def _fixture(name, colour, x, site=True):
    kind = name.rpartition("_")[0].replace("_", " ")
    role, size, _ = FIXTURE_KINDS[kind]
    return Fixture(
        id=name,
        kind=kind,
        colour=colour,
        room="0",
        position=(x, 0.5, 0),
        yaw=1.5708,
        size=size,
        role=role,
        site=Pose(x, 1.6, -1.5708) if site else None,
    )


def _item(name, colour, home):
    kind = name.rpartition("_")[0]
    size = OBJECT_KINDS[kind].size
    return Item(
        id=name,
        kind=kind,
        colour=colour,
        room="0",
        position=(1, 0.5, 1),
        yaw=0,
        size=size,
        home=home,
    )


@pytest.fixture(scope="session")
def flat():
    """One room whose ids the tests know."""
    outline = ((0, 0), (14, 0), (14, 4), (0, 4))
    return House(
        id="flat",
        rooms=(
            Room(
                id="0",
                kind="kitchen",
                name="kitchen",
                outline=outline,
                wall_colour="cream",
                floor="tile",
            ),
        ),
        walls=(),
        fixtures=(
            _fixture("counter_1", "oak", 1),
            _fixture("dining_table_1", "white", 3),
            _fixture("cabinet_1", "blue", 5),
            _fixture("stove_1", "black", 7),
            _fixture("safe_1", "grey", 9),
            _fixture("shelf_1", "green", 11, site=False),
        ),
        objects=(
            _item("mug_1", "red", "counter_1"),
            _item("mug_2", "blue", "cabinet_1"),
            _item("laptop_1", "grey", "dining_table_1"),
            _item("keys_1", "yellow", "safe_1"),
            _item("vase_1", "pink", None),
        ),
        entry=Pose(7, 3, 0),
    )
