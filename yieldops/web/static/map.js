// The server renders the list. This script draws the map, and refreshes both without leaving the page.
import { createMap, framing } from "./map-setup.js";

const chart = document.getElementById("chart").dataset;
const form = document.getElementById("filters");
const canvas = document.getElementById("map");
const shades = JSON.parse(chart.shades);
const view = () => document.getElementById("legend").dataset;
const tileUrls = () => [location.origin + view().tiles];
const bounds = () => JSON.parse(view().bounds);

let map, request, typing;

async function show(query, { reframe = false } = {}) {
  request?.abort();
  request = new AbortController();
  let page;
  try {
    const response = await fetch(`${location.origin}/?${query}`, { signal: request.signal });
    if (!response.ok) throw new Error(response.statusText);
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch (error) {
    // Loading the page itself tells the reader what is wrong, where a stale list would not.
    if (error.name !== "AbortError") location.search = query;
    return;
  }
  const focused = document.activeElement.id;
  const tilesBefore = view().tiles;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    part.replaceChildren(...fresh.childNodes);
    Object.assign(part.dataset, fresh.dataset);
  }
  document.getElementById("list").scrollTop = 0;
  if (focused) document.getElementById(focused)?.focus();
  history.replaceState(null, "", `${location.origin}/?${query}`);
  if (view().tiles !== tilesBefore) map?.getSource("units")?.setTiles(tileUrls());
  if (reframe && bounds()) map?.fitBounds(bounds(), framing(canvas));
}

function showChoice(options) {
  show(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)), options);
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  if (target.name === "year") form.elements.week.value = "";
  clearTimeout(typing);
  const reframe = ["q", "farm", "kind"].includes(target.name);
  typing = setTimeout(() => showChoice({ reframe }), target.name === "q" ? 200 : 0);
});

document.getElementById("weeks").addEventListener("click", ({ target }) => {
  if (target.ariaDisabled !== "false") return;
  form.elements.week.value = target.dataset.week;
  showChoice();
});

const list = document.getElementById("list");
list.addEventListener("click", async (event) => {
  if (!event.target.matches(".pages a")) return;
  event.preventDefault();
  await show(event.target.search.slice(1));
  list.querySelector("a").focus();
});
for (const type of ["mouseover", "focusin"]) {
  list.addEventListener(type, ({ target }) => highlight(target.closest("[data-unit]")?.dataset.unit));
}

function highlight(unit) {
  for (const layer of ["chosen", "chosen-dot"]) {
    if (map?.getLayer(layer)) map.setFilter(layer, isUnit(unit, layer === "chosen-dot"));
  }
}

function isUnit(unit, asDot) {
  return ["all", ["==", ["get", "unit"], unit ?? ""], !asDot || [">", ["get", "units"], 0]];
}

function style() {
  const shade = ["get", "shade"];
  const colour = ["match", shade, ...shades.flatMap(([, hex], index) => [index, hex]), "#000"];
  const ink = ["match", shade, JSON.parse(chart.dark), "#fff", "#17231d"];
  const byCanopy = ["all", [">=", shade, +chart.canopy], ["<", shade, +chart.unjudged]];
  const shapes = { source: "units", "source-layer": "shapes" };
  const points = { source: "units", "source-layer": "points" };
  const radius = ["case", [">", ["get", "units"], 1], 6.5, 5];
  const basemap = canvas.dataset.basemap;
  return {
    sources: {
      units: { type: "vector", tiles: tileUrls(), maxzoom: +chart.maxzoom },
    },
    layers: [
      { id: "shapes", type: "fill", ...shapes, paint: { "fill-color": colour, "fill-opacity": basemap ? 0.85 : 1 } },
      { id: "edges", type: "line", ...shapes, paint: { "line-color": ink, "line-opacity": 0.35, "line-width": 0.7 } },
      {
        id: "canopy-edges", type: "line", ...shapes, filter: byCanopy,
        paint: { "line-color": "#17231d", "line-width": 1.4, "line-dasharray": [2, 2] },
      },
      {
        id: "dots", type: "circle", ...points, filter: [">", ["get", "units"], 0],
        layout: { "circle-sort-key": ["-", shade] },
        paint: {
          "circle-color": colour, "circle-radius": radius, "circle-stroke-color": "#33403a",
          "circle-stroke-opacity": 0.5, "circle-stroke-width": ["case", [">", ["get", "units"], 1], 0, 0.7],
        },
      },
      { id: "chosen", type: "line", ...shapes, filter: isUnit(), paint: { "line-color": "#111", "line-width": 3 } },
      {
        id: "chosen-dot", type: "circle", ...points, filter: isUnit(),
        paint: { "circle-opacity": 0, "circle-radius": 7, "circle-stroke-width": 3 },
      },
      {
        id: "names", type: "symbol", ...points, filter: ["==", ["get", "units"], 0],
        layout: { "text-field": ["get", "name"], "text-font": ["sans-serif"], "text-size": 11, "text-max-width": 5 },
        paint: { "text-color": ink },
      },
    ],
  };
}

function describe({ name, shade, pct, units }) {
  const standing = pct === undefined ? shades[shade][0] : `${pct > 0 ? "+" : ""}${pct}% against ${view().usual}`.replace("-", "−");
  return units > 1 ? `${units.toLocaleString("en")} units, the middle one ${standing}` : `${name}: ${standing}`;
}

async function drawMap() {
  const created = await createMap(canvas, { bounds: bounds(), ...style() });
  if (!created) return;
  const { library } = created;
  map = created.map;

  const tip = new library.Popup({ closeButton: false, closeOnClick: false, offset: 12 });
  const under = ({ point }) =>
    map.getLayer("dots") && map.queryRenderedFeatures(point, { layers: ["dots", "shapes"] })[0]?.properties;
  map.on("mousemove", (event) => {
    const found = under(event);
    map.getCanvas().style.cursor = found ? "pointer" : "";
    highlight(found?.unit);
    if (found) tip.setLngLat(event.lngLat).setText(describe(found)).addTo(map);
    else tip.remove();
  });
  map.on("mouseout", () => tip.remove());
  map.on("click", (event) => {
    const found = under(event);
    if (found?.units > 1) map.easeTo({ center: event.lngLat, zoom: map.getZoom() + 2 });
    else if (found) {
      const season = [...new FormData(form)].filter(([name, value]) => value && ["year", "week", "crop"].includes(name));
      location.assign(`/unit?${new URLSearchParams([["id", found.unit], ...season])}`);
    }
  });
}

drawMap();
