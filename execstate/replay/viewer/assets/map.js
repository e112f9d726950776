// The floor plan, in metres with y up. Without a house it shows the record's sites.
"use strict";

function floorPlan(data, number) {
  const { map, sites, turns } = data;
  const extent = map ? map.rooms.flatMap((room) => room.outline) : Object.values(sites);
  const [xs, ys] = [extent.map((point) => point[0]), extent.map((point) => -point[1])];
  const margin = map ? 0.3 : 1.5;
  const [left, top] = [Math.min(...xs) - margin, Math.min(...ys) - margin];
  const [width, height] = [Math.max(...xs) + margin - left, Math.max(...ys) + margin - top];
  const pixel = Math.max(width / 300, height / 250);
  const degrees = (radians) => (-radians * 180) / Math.PI;
  const points = (corners) => corners.map(([x, y]) => `${x},${-y}`).join(" ");
  const block = ([x, y, yaw, depth, across], kind, title) => svg("rect", {
    class: kind, x: -depth / 2, y: -across / 2, width: depth, height: across,
    transform: `translate(${x} ${-y}) rotate(${degrees(yaw)})`,
  }, title && svg("title", {}, title));
  const label = ([x, y], text, kind) => {
    const room = text.length * 2.9 * pixel;
    const inside = Math.min(Math.max(x, left + room), left + width - room);
    return svg("text", { class: kind, transform: `translate(${inside} ${-y}) scale(${pixel})` }, text);
  };
  const way = (turn) => turn.path ?? [own(sites, turn.from), own(sites, turn.at)].filter(Boolean);

  const turn = turns[number];
  const target = map?.fixtures.find((fixture) => fixture.id === turn.target);
  const pose = turn.pose ?? own(sites, turn.at);
  return svg("svg", { class: "map", viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": "Floor plan" },
    map?.rooms.map((room) => svg("polygon", { class: "room", points: points(room.outline) })),
    map?.fixtures.map((f) => block(f.block, f === target ? "fixture target" : "fixture", `${f.id}: ${f.name}`)),
    map?.walls.map((wall) => block(wall, "wall")),
    map?.rooms.map((room) => label(room.middle, room.name, "name")),
    turns.slice(0, number).map((earlier) => svg("polyline", { class: "driven", points: points(way(earlier)) })),
    svg("polyline", { class: "driving", points: points(way(turn)) }),
    !map && Object.entries(sites).map(([name, [x, y]]) => [
      svg("circle", { class: "fixture", cx: x, cy: -y, r: 3 * pixel }), label([x, y + 12 * pixel], name, "name")]),
    target && label(target.block, target.id, "named"),
    pose && svg("g", { class: "robot", transform: `translate(${pose[0]} ${-pose[1]}) rotate(${degrees(pose[2] ?? 0)}) scale(${pixel})` },
      svg("circle", { r: 5 }), pose.length > 2 && svg("path", { d: "M4,-4 L11,0 L4,4 Z" })));
}
