// Geometry for the outline editor. A ring is `{ hole, corners }`, and a corner is `[longitude, latitude]`.

export const DECIMALS = 8;
const METRES_PER_DEGREE = 111_250, MOST_CORNERS_CHECKED = 500;

export const rounded = (corner) => corner.map((degrees) => +degrees.toFixed(DECIMALS));

// The text that the server reads: see yieldops/files/formats/corners.py.
export function cornersText(rings) {
  const line = ([longitude, latitude]) => `${latitude.toFixed(DECIMALS)}, ${longitude.toFixed(DECIMALS)}`;
  const block = ({ hole, corners }) => [...(hole ? ["hole"] : []), ...corners.map(line)].join("\n");
  return rings.filter(({ corners }) => corners.length).map(block).join("\n\n");
}

export function boundsOf(corners) {
  const [east, north] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  return [Math.min(...east), Math.min(...north), Math.max(...east), Math.max(...north)];
}

// Metres east and north of an origin nearby.
function offset([longitude, latitude], origin) {
  const narrowing = Math.cos((origin[1] * Math.PI) / 180);
  return [(longitude - origin[0]) * narrowing * METRES_PER_DEGREE, (latitude - origin[1]) * METRES_PER_DEGREE];
}

export function hectares(rings) {
  let total = 0;
  for (const { hole, corners } of rings) {
    const points = corners.map((corner) => offset(corner, corners[0]));
    const doubled = points.reduce((sum, [x, y], at) => sum + x * points.at(at - 1)[1] - y * points.at(at - 1)[0], 0);
    total += (Math.abs(doubled) / 20_000) * (hole ? -1 : 1);
  }
  return total;
}

// Whether two edges of a ring cross. It compares every pair, so a long ring is left to the server's check.
export function crossesItself({ corners }) {
  if (corners.length > MOST_CORNERS_CHECKED) return false;
  const side = (from, to, [x, y]) => Math.sign((to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0]));
  const separates = (edge, [first, second]) => side(...edge, first) * side(...edge, second) < 0;
  const edges = corners.map((corner, at) => [corners.at(at - 1), corner]);
  return edges.some((edge, at) => edges.slice(at + 2).some((other) => separates(edge, other) && separates(other, edge)));
}

// The `ring` and the index `at` for which `metres` is least, or undefined if there are no corners.
function nearest(rings, metres) {
  let best;
  for (const ring of rings) {
    for (const at of ring.corners.keys()) {
      const distance = metres(ring.corners, at);
      if (!best || distance < best.distance) best = { ring, at, distance };
    }
  }
  return best;
}

export function nearestCorner(rings, place) {
  return nearest(rings, (corners, at) => Math.hypot(...offset(corners[at], place)));
}

// The edge that ends at the corner `at`.
export function nearestEdge(rings, place) {
  return nearest(rings, (corners, at) => {
    const [[x, y], [endX, endY]] = [corners.at(at - 1), corners[at]].map((corner) => offset(corner, place));
    const [east, north] = [endX - x, endY - y];
    const along = Math.min(1, Math.max(0, -(x * east + y * north) / (east ** 2 + north ** 2) || 0));
    return Math.hypot(x + along * east, y + along * north);
  });
}
