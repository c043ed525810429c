// The page on which a field is drawn, redrawn or split. The form's list of corners is what gets sent.
import { boundsOf, cornersText, crossesItself, hectares, nearestCorner } from "./corners.js";
import { addGround } from "./ground.js";
import { createMap, framing } from "./map-setup.js";
import { Sketch } from "./sketch.js";

const NEIGHBOURS_FROM_ZOOM = 11, DRAWING_ZOOM = 15, SNAP_PX = 10;

const editor = document.getElementById("editor");
const container = document.getElementById("map");
const list = document.getElementById("corners");
const [hint, problem] = ["hint", "problem"].map((id) => document.getElementById(id));
const button = (name) => editor.querySelector(`[data-do=${name}]`) ?? {};
const isLine = editor.dataset.draws === "line";

// The server reads typed corners, so that the map and the stored outline never disagree. Null if it cannot.
async function readCorners(corners) {
  try {
    const response = await fetch("/fields/corners", { method: "POST", body: new URLSearchParams({ corners }) });
    const answer = await response.json();
    problem.textContent = answer.problem ?? "";
    return answer.rings ?? null;
  } catch {
    problem.textContent = "The server did not answer. What you drew is kept; try again.";
    return null;
  }
}

function myPosition() {
  return new Promise((resolve) => {
    const found = ({ coords }) => {
      problem.textContent = coords.accuracy > 20 ? `Your location is known only to about ${Math.round(coords.accuracy)} m.` : "";
      resolve([coords.longitude, coords.latitude]);
    };
    const failed = () => {
      problem.textContent = "The browser did not give your location. Allow it for this site, or type a position.";
      resolve(null);
    };
    navigator.geolocation.getCurrentPosition(found, failed, { enableHighAccuracy: true, timeout: 20_000 });
  });
}

function addShapes(map, id, data, colour) {
  map.addSource(id, { type: "geojson", data });
  map.addLayer({ id, type: "fill", source: id, paint: { "fill-color": colour, "fill-opacity": 0.22 } });
  map.addLayer({ id: `${id}-edges`, type: "line", source: id, paint: { "line-color": colour, "line-width": 2 } });
  map.addLayer({
    id: `${id}-names`, type: "symbol", source: id,
    layout: { "text-field": ["get", "name"], "text-font": ["sans-serif"], "text-size": 13 },
    paint: { "text-color": "#17231d", "text-halo-color": "#fff", "text-halo-width": 1.5 },
  });
}

// Shows the other fields in view, and gives a function that finds a corner of theirs near a place.
function showNeighbours(map) {
  let rings = [];
  addShapes(map, "neighbours", { type: "FeatureCollection", features: [] }, "#8a968f");
  const load = async () => {
    if (map.getZoom() < NEIGHBOURS_FROM_ZOOM) return;
    const [west, south, east, north] = map.getBounds().toArray().flat();
    const query = new URLSearchParams({ west, south, east, north, without: editor.dataset.field });
    const response = await fetch(`/fields/neighbours?${query}`).catch(() => null);
    if (!response?.ok) return void (problem.textContent = "The other fields could not be loaded, so they are not shown.");
    const fields = await response.json();
    map.getSource("neighbours").setData(fields);
    rings = fields.features.flatMap(({ geometry }) => geometry.coordinates.flat()).map((corners) => ({ corners }));
  };
  map.on("moveend", load);
  load();
  return (place) => {
    const found = nearestCorner(rings, place);
    const corner = found?.ring.corners[found.at];
    return corner && map.project(corner).dist(map.project(place)) <= SNAP_PX ? [...corner] : undefined;
  };
}

function describe({ rings, isDrawing, isOpen }) {
  const corners = rings.reduce((sum, ring) => sum + ring.corners.length, 0);
  if (isLine) return isDrawing ? "Tap outside the field on one side, then on the other, then Finish." : "Drag the points to move the line.";
  if (isDrawing) return isOpen ? `Corner ${rings.at(-1).corners.length} is set. Tap the next, or Finish.` : "Tap each corner in turn.";
  if (rings.some(crossesItself)) return "The outline crosses itself, so it cannot be saved. Drag its corners until it does not.";
  const area = (hectares(rings) / editor.dataset.hectaresPerUnit).toFixed(1);
  return `About ${area} ${editor.dataset.areaUnit}, ${corners} corners. Drag a corner to move it, or a white dot to add one.`;
}

async function start() {
  const { bounds, shapes } = JSON.parse(editor.dataset.view);
  const [made, rings] = await Promise.all([createMap(container, { bounds, maxZoom: 20 }), readCorners(list.value)]);
  if (!made) return;
  const { map } = made;
  const frame = (box) => map.fitBounds(box, { ...framing(container), padding: 50, maxZoom: 17 });
  const frameRings = (all) => all.length && frame(boundsOf(all.flatMap(({ corners }) => corners)));
  if (rings?.length && !isLine) frameRings(rings);
  else if (shapes.features.length) frame(bounds);
  addGround(made, { anywhere: true });
  const snap = showNeighbours(map);
  addShapes(map, "field", shapes, ["coalesce", ["get", "colour"], "#24593c"]);

  // A list with a mistake is left as it was typed, until something is drawn.
  let written = cornersText(rings ?? []);
  const sketch = new Sketch(map, {
    isLine, snap,
    onChange() {
      const text = cornersText(sketch.rings);
      if (text !== written) list.value = written = text;
      if (hint.textContent !== describe(sketch)) hint.textContent = describe(sketch);
      button("finish").hidden = !sketch.isDrawing;
      button("undo").ariaDisabled = !sketch.canUndo;
      for (const name of ["part", "hole", "discard"]) button(name).hidden = sketch.isDrawing;
    },
  });
  sketch.set(rings ?? []);

  const cross = () => snap(map.getCenter().toArray()) ?? map.getCenter().toArray();
  const goTo = (center) => center && map.jumpTo({ center, zoom: Math.max(map.getZoom(), DRAWING_ZOOM) });
  const actions = {
    finish: () => (sketch.finish(), map.getCanvas().focus()),
    undo: () => sketch.undo(),
    part: () => (sketch.begin(), map.getCanvas().focus()),
    hole: () => (sketch.begin({ hole: true }), map.getCanvas().focus()),
    discard: () => (sketch.removeChosen(), map.getCanvas().focus()),
    add: () => sketch.add(cross()),
    move: () => sketch.move(cross()),
    remove: () => sketch.remove(cross()),
    locate: async () => goTo(await myPosition()),
  };
  editor.addEventListener("click", ({ target }) => actions[target.dataset.do]?.());

  const keys = { Enter: actions.add, m: actions.move, Delete: actions.remove, Backspace: actions.undo, Escape: actions.finish };
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  map.getCanvas().setAttribute("aria-describedby", "keys");
  map.getCanvas().addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in keys || event.key in steps)) return;
    // MapLibre's own steps are too long to reach a corner.
    event.preventDefault();
    event.stopPropagation();
    if (event.key in keys) keys[event.key]();
    else map.panBy(steps[event.key].map((step) => step * (event.shiftKey ? 3 : 30)), { animate: false });
  });

  document.getElementById("place")?.addEventListener("submit", async (event) => {
    event.preventDefault();
    goTo((await readCorners(event.target.elements.position.value))?.[0]?.corners[0]);
  });
  list.addEventListener("change", async () => {
    const typed = await readCorners(list.value);
    if (!typed) return;
    written = cornersText(typed);
    if (!isLine) frameRings(typed);
    sketch.set(typed);
  });
  for (const tools of editor.querySelectorAll("[data-needs-map]")) tools.hidden = false;
}

start();
