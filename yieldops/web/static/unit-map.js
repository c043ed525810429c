// The map beside the list. It shows the selection that the data of #legend describe.
import { addGround } from "./ground.js";
import { createMap, framing } from "./map-setup.js";
import { chosenFilters, SEE_THROUGH, unitLayers } from "./unit-layers.js";

const REACH_PX = 6;

const byId = (id) => document.getElementById(id);
const chart = byId("chart"), canvas = byId("map");
const selection = byId("legend").dataset;
const shades = JSON.parse(chart.dataset.shades);
const unitSource = () => ({ type: "vector", tiles: [location.origin + selection.tiles], maxzoom: +chart.dataset.maxzoom });
const bounds = () => JSON.parse(selection.bounds);

function describe({ name, shade, pct, units, alerts }) {
  const signed = `${pct > 0 ? "+" : ""}${pct}%`.replace("-", "−");
  const state = pct === undefined ? shades[shade][0] : `yield ${signed} against ${selection.usual}`;
  if (units > 1) return `${units.toLocaleString("en")} here, ${alerts.toLocaleString("en")} with an alert. The middle one: ${state}`;
  return `${name}${alerts ? " has an alert" : ""}: ${state}`;
}

function openUnit(unit) {
  const filters = new URLSearchParams(location.search);
  const kept = [...filters].filter(([name]) => ["year", "week", "revised", "crop"].includes(name));
  location.assign(`/unit?${new URLSearchParams([["id", unit], ...kept, ["back", filters]])}`);
}

function followPointer({ map, library }, highlight) {
  const tip = new library.Popup({ closeButton: false, closeOnClick: false, offset: 12 });
  const layers = ["alert-marks", "dots", "shapes"];
  // A finger may just miss a small field.
  const under = ({ point: { x, y } }, reach) =>
    map.queryRenderedFeatures([[x - reach, y - reach], [x + reach, y + reach]], { layers })[0]?.properties;
  map.on("mousemove", (event) => {
    const found = under(event, 0);
    map.getCanvas().style.cursor = found ? "pointer" : "";
    highlight(found?.unit);
    if (found) tip.setLngLat(event.lngLat).setText(describe(found)).addTo(map);
    else tip.remove();
  });
  map.on("mouseout", () => tip.remove());
  map.on("click", (event) => {
    const found = under(event, 0) ?? under(event, REACH_PX);
    if (found?.units > 1) map.easeTo({ center: event.lngLat, zoom: map.getZoom() + 2 });
    else if (found) openUnit(found.unit);
  });
}

// After `setTiles`, MapLibre waits for ever for a tile that had failed. A new source asks for it again.
function replaceSource(map) {
  const layers = map.getStyle().layers.filter(({ source }) => source === "units");
  for (const { id } of layers) map.removeLayer(id);
  map.removeSource("units");
  map.addSource("units", unitSource());
  for (const layer of layers) map.addLayer(layer);
}

// Resolves to what the list can ask of the map, or to null where the browser cannot draw it.
export async function drawUnits(camera) {
  let shownTiles = selection.tiles;
  const created = await createMap(canvas, {
    bounds: bounds(),
    sources: { units: unitSource() },
    layers: unitLayers(chart.dataset, { opacity: canvas.dataset.basemap ? 0.85 : 1 }),
  });
  if (!created) return null;
  const { map, library } = created;
  if (camera) map.jumpTo(camera);
  map.addControl(new library.FullscreenControl({ container: chart }));
  const ground = addGround(created, { day: selection.day, seeThrough: SEE_THROUGH });

  const showAll = () => bounds() && map.fitBounds(bounds(), framing(canvas));
  const showsAll = () => !bounds() || [bounds().slice(0, 2), bounds().slice(2)].every((corner) => map.getBounds().contains(corner));
  const offerShowAll = () => (byId("out-of-view").hidden = showsAll());

  function highlight(unit) {
    for (const [layer, filter] of Object.entries(chosenFilters(unit))) map.setFilter(layer, filter);
  }

  function reloadTiles() {
    shownTiles = selection.tiles;
    if (byId("tiles-failed").hidden) map.getSource("units").setTiles(unitSource().tiles);
    else replaceSource(map);
    byId("tiles-failed").hidden = true;
  }

  map.on("moveend", offerShowAll);
  map.on("movestart", () => (byId("base-failed").hidden = true));
  map.on("error", ({ sourceId, error }) => {
    if (sourceId === "units") byId("tiles-failed").hidden = false;
    if (sourceId === "base" && error.status !== 404) byId("base-failed").hidden = false;
    console.warn(error);
    map.triggerRepaint(); // Else a map whose last tile failed never becomes idle.
  });
  for (const [id, action] of Object.entries({ "tiles-failed": reloadTiles, "out-of-view": showAll })) {
    byId(id).querySelector("button").addEventListener("click", () => {
      map.getCanvas().focus();
      action();
    });
  }
  followPointer(created, highlight);

  return {
    highlight,
    showAll,
    showsAll,
    camera: () => ({ center: map.getCenter(), zoom: map.getZoom() }),
    moveTo: (saved) => (saved ? map.jumpTo(saved) : showAll()),
    refresh() {
      if (selection.tiles !== shownTiles) reloadTiles();
      ground.setDay(selection.day);
      offerShowAll();
    },
  };
}
