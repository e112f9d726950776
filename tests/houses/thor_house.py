"""A small house in ProcTHOR's format: a kitchen at x 0 to 5, a living room at x 5 to 9."""


def xyz(x, y, z):
    return {"x": x, "y": y, "z": z}


def thing(name, asset, position, turn=0, children=(), **fields):
    return {
        "id": name,
        "assetId": asset,
        "position": xyz(*position),
        "rotation": xyz(0, turn, 0),
        "children": list(children),
        **fields,
    }


def thor_house(open_plan=False):
    rooms, walls = [], []
    for number, kind, west, east in ((2, "Kitchen", 0, 5), (3, "LivingRoom", 5, 9)):
        corners = [(west, 0), (west, 5), (east, 5), (east, 0)]
        polygon = [xyz(x, 0, z) for x, z in corners]
        rooms.append({"id": f"room|{number}", "roomType": kind, "floorPolygon": polygon})
        for side, ends in zip(
            "wnes", zip(corners, corners[1:] + corners[:1], strict=True), strict=True
        ):
            walls.append(
                {
                    "id": f"wall|{number}|{side}",
                    "roomId": f"room|{number}",
                    "polygon": [xyz(x, y, z) for y in (0, 3) for x, z in ends],
                    "empty": open_plan and ends[0][0] == ends[1][0] == 5,
                }
            )
    hole = [xyz(0.5, 0, 0), xyz(1.5, 2.1, 0)]
    doors = [{"id": "door|1|2", "wall0": "wall|2|s", "holePolygon": hole}]
    if not open_plan:
        doors.append({"id": "door|2|3", "wall0": "wall|2|e", "holePolygon": hole})
    on_counter = [
        thing("small|2|1", "Mug_1", (1.0, 0.99, 4.7)),
        thing("small|2|2", "Toaster_1", (2.0, 1.04, 4.7), 180),
        thing("Bowl|surface|2|3", "Bowl_1", (0.3, 0.98, 3.6)),
    ]
    apple = thing("small|2|4", "Apple_1", (0.4, 0.9, 1.0))
    in_and_on_dresser = [
        thing("small|3|1", "Book_1", (8.8, 0.3, 2.0)),
        thing("small|3|2", "Mug_1", (8.8, 0.75, 2.3)),
    ]
    objects = [
        thing("2|0", "Countertop_L_8x6", (1.245, 0.469, 4.06), 180, on_counter),
        thing("2|1", "Fridge_1", (0.387, 0.984, 1.0), 90, [apple]),
        thing("3|0", "Dresser_205_1", (8.785, 0.349, 2.0), 270, in_and_on_dresser),
        thing("3|1", "Dining_Table_203_1", (7.0, 0.375, 0.52)),
        thing("3|2", "Wall_Decor_Painting_1", (7.0, 1.6, 4.984), 180),
    ]
    return {"rooms": rooms, "walls": walls, "doors": doors, "windows": [], "objects": objects}
