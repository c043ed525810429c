// The latest satellite picture as the ground of a map, with a control that says when it was taken.
import { fetchPicture } from "./fetch-picture.js";

// The server has the same zooms.
const WIDEST_ZOOM = 9, CLOSEST_ZOOM = 13;
const SEEN_FROM_ZOOM = WIDEST_ZOOM - 0.5;
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function createControls(map, choices, chosen) {
  document.head.append(element("link", { rel: "stylesheet", href: "/static/ground.css" }));
  const options = Object.entries(choices).map(([value, text]) => new Option(text, value, false, value === chosen));
  const select = element("select", { ariaLabel: "Satellite picture", title: "Satellite picture" }, ...options);
  const box = element("div", { className: "maplibregl-ctrl maplibregl-ctrl-group ground-choice" }, select);
  const note = element("p", { className: "maplibregl-ctrl ground-note", role: "status" });
  const isNarrow = matchMedia("(max-width: 820px)").matches; // On a wider screen, the week is at the top left.
  for (const [control, corner] of [[box, isNarrow ? "top-left" : "top-right"], [note, "bottom-right"]]) {
    map.addControl({ onAdd: () => control, onRemove: () => control.remove() }, corner);
  }
  return { box, select, note };
}

// Whether a tile, named as in "13/1962/3037", is one that the map shows now.
function isInView({ map, library }, name) {
  const [z, x, y] = name.split("/").map(Number);
  const view = map.getBounds();
  const [from, to] = [view.getNorthWest(), view.getSouthEast()].map((corner) => library.MercatorCoordinate.fromLngLat(corner));
  const overlaps = (at, low, high) => at + 1 > low * 2 ** z && at < high * 2 ** z;
  return z === Math.min(Math.round(map.getZoom()), CLOSEST_ZOOM) && overlaps(x, from.x, to.x) && overlaps(y, from.y, to.y);
}

function describe(tiles) {
  const days = tiles.flatMap((tile) => tile.days ?? []).sort().map((day) => new Date(day));
  if (tiles.some((tile) => tile.isLoading)) return "Fetching the satellite picture…";
  return tiles.find((tile) => tile.problem)?.problem ?? (days.length ? `Satellite: ${dayFormat.formatRange(days[0], days.at(-1))}` : "");
}

// Adds the layer to what `createMap` gave, below all others but the base map.
// - `day`: show only what was known then. `setDay` in the result changes it.
// - `anywhere`: for drawing, show land that is far from any field too.
// - `seeThrough`: the `[layer, paint property, value]` that let the picture show in the fields, if the reader asks.
export function addGround(created, { day, anywhere = false, seeThrough = [] } = {}) {
  const { map, library } = created;
  const choices = seeThrough.length
    ? { around: "Satellite around fields", through: "Satellite in fields too", none: "No satellite" }
    : { around: "Satellite", none: "No satellite" };
  const remembered = sessionStorage.getItem("ground");
  const { box, select, note } = createControls(map, choices, remembered in choices ? remembered : map.getLayer("base") ? "none" : "around");
  const usualPaint = seeThrough.map(([layer, property]) => [layer, property, map.getPaintProperty(layer, property)]);
  const address = () => `ground://{z}/{x}/{y}.webp?${new URLSearchParams({ ...(day && { day }), ...(anywhere && { anywhere }) })}`;
  let tiles = new Map();

  function update() {
    const isOn = select.value !== "none";
    const shown = isOn ? [...tiles].filter(([name]) => isInView(created, name)).map(([, tile]) => tile) : [];
    const hasPicture = shown.some((tile) => tile.days);
    const nothing = map.getZoom() < SEEN_FROM_ZOOM ? "Zoom in, or go to a place, to see the land." : "There is no satellite picture of this place.";
    const text = describe(shown) || (isOn && anywhere ? nothing : "");
    if (note.textContent !== text) note.textContent = text;
    // A map without pictures needs no control.
    box.hidden = isOn && !text && !box.contains(document.activeElement);
    map.setLayoutProperty("ground", "visibility", isOn ? "visible" : "none");
    for (const paint of hasPicture && select.value === "through" ? seeThrough : usualPaint) map.setPaintProperty(...paint);
  }

  library.addProtocol("ground", async ({ url }, { signal }) => {
    const [path, tile] = [url.replace("ground://", ""), {}];
    tiles.set(path.split(".")[0], tile);
    let picture;
    try {
      picture = await fetchPicture(`/tiles/ground/${path}`, signal, () => ((tile.isLoading = true), update()));
    } catch (error) {
      if (!signal.aborted) tile.problem = error.message;
    }
    Object.assign(tile, { isLoading: false, days: picture?.days });
    update();
    return { data: await createImageBitmap(picture?.image ?? new ImageData(1, 1)) };
  });
  map.addSource("ground", { type: "raster", tiles: [address()], tileSize: 512, minzoom: WIDEST_ZOOM, maxzoom: CLOSEST_ZOOM });
  const above = map.getLayersOrder().find((layer) => layer !== "base");
  map.addLayer({ id: "ground", type: "raster", source: "ground", paint: { "raster-fade-duration": 0 } }, above);
  map.on("moveend", update);
  select.addEventListener("change", () => {
    sessionStorage.setItem("ground", select.value);
    update();
  });
  update();

  return {
    setDay(newDay) {
      if (newDay === day) return;
      [day, tiles] = [newDay, new Map()];
      map.getSource("ground").setTiles([address()]);
    },
  };
}
