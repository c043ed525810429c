// How the tiles of units are drawn. yieldops/web/tiles.py says what they hold.
const INK = "#17231d", ALERT = "#c8102e", BORDER = "#55635b";

const shapes = { source: "units", "source-layer": "shapes" };
const points = { source: "units", "source-layer": "points" };
const borders = { source: "units", "source-layer": "borders" };
const shade = ["get", "shade"];
const hasRole = (role) => ["==", ["get", "role"], role];
const isAlerted = [">", ["coalesce", ["get", "alerts"], 0], 0];
const isMarked = ["all", hasRole("label"), isAlerted];
const isGroup = [">", ["get", "units"], 1];
const text = (field, size) => ({ "text-field": field, "text-font": ["sans-serif"], "text-size": size });
const halo = { "text-halo-color": "#fff", "text-halo-width": 1.4 };

// The filters of the two layers that ring one unit.
export function chosenFilters(unit = "") {
  const isUnit = ["==", ["get", "unit"], unit];
  return { chosen: isUnit, "chosen-dot": ["all", isUnit, hasRole("dot")] };
}

// The paint that changes while the satellite picture shows in the fields.
export const SEE_THROUGH = [
  ["shapes", "fill-opacity", 0],
  ["edges", "line-color", "#fff"],
  ["edges", "line-opacity", 1],
  ["edges", "line-width", 1.2],
  ["names", "text-color", "#fff"],
  ["names", "text-halo-color", INK],
];

// `chart` is the data of #chart, which names the shades.
export function unitLayers(chart, { opacity }) {
  const colour = ["match", shade, ...JSON.parse(chart.shades).flatMap(([, hex], index) => [index, hex]), "#000"];
  const ink = ["match", shade, JSON.parse(chart.dark), "#fff", INK];
  const byCanopy = ["all", [">=", shade, +chart.canopy], ["<", shade, +chart.unjudged]];
  const chosen = chosenFilters();
  return [
    { id: "shapes", type: "fill", ...shapes, paint: { "fill-color": colour, "fill-opacity": opacity } },
    { id: "edges", type: "line", ...shapes, paint: { "line-color": ink, "line-opacity": 0.35, "line-width": 0.7 } },
    {
      id: "canopy-edges", type: "line", ...shapes, filter: byCanopy,
      paint: { "line-color": INK, "line-width": 1.2, "line-dasharray": [2, 2] },
    },
    {
      id: "dots", type: "circle", ...points, filter: hasRole("dot"),
      layout: { "circle-sort-key": ["-", ["case", isAlerted, 100, 0], shade] },
      paint: {
        "circle-color": colour, "circle-radius": ["case", isGroup, 6.5, 5],
        "circle-stroke-color": ["case", isAlerted, ALERT, "#7d8781"],
        "circle-stroke-width": ["case", isAlerted, ["case", isGroup, 1.2, 2.5], isGroup, 0, 0.7],
      },
    },
    { id: "border-casings", type: "line", ...borders, paint: { "line-color": "#fff", "line-opacity": 0.6, "line-width": 3 } },
    { id: "borders", type: "line", ...borders, paint: { "line-color": BORDER, "line-width": 1.2 } },
    { id: "alert-casings", type: "line", ...shapes, filter: isAlerted, paint: { "line-color": "#fff", "line-width": 4.5 } },
    { id: "alert-edges", type: "line", ...shapes, filter: isAlerted, paint: { "line-color": ALERT, "line-width": 2.2 } },
    { id: "chosen", type: "line", ...shapes, filter: chosen.chosen, paint: { "line-color": "#111", "line-width": 3 } },
    {
      id: "chosen-dot", type: "circle", ...points, filter: chosen["chosen-dot"],
      paint: { "circle-opacity": 0, "circle-radius": 7, "circle-stroke-width": 3 },
    },
    {
      id: "alert-marks", type: "circle", ...points, filter: isMarked,
      paint: { "circle-color": ALERT, "circle-radius": 7, "circle-stroke-color": "#fff", "circle-stroke-width": 1.5 },
    },
    // Where names collide, that of the later layer stays.
    {
      id: "border-names", type: "symbol", ...borders,
      layout: { ...text(["get", "name"], 11), "symbol-placement": "line", "symbol-spacing": 500, "text-offset": [0, 0.9] },
      paint: { "text-color": BORDER, ...halo }, minzoom: 11,
    },
    {
      id: "places", type: "symbol", ...points, filter: hasRole("place"),
      layout: {
        ...text(["get", "name"], 13), "text-letter-spacing": 0.06, "text-max-width": 12,
        "text-variable-anchor": ["center", "top", "bottom"], "text-radial-offset": 1.5,
      },
      paint: { "text-color": "#33403a", ...halo },
    },
    {
      id: "names", type: "symbol", ...points, filter: ["all", hasRole("label"), ["!", isAlerted]],
      layout: { ...text(["get", "name"], 11), "text-max-width": 6 },
      paint: { "text-color": ink, "text-halo-color": ["match", shade, JSON.parse(chart.dark), INK, "#fff"], "text-halo-width": 0.8 },
    },
    {
      id: "alert-names", type: "symbol", ...points, filter: isMarked,
      layout: { ...text(["get", "name"], 12), "text-variable-anchor": ["top", "bottom", "left", "right"], "text-radial-offset": 0.9 },
      paint: { "text-color": "#8c0b20", ...halo },
    },
    {
      id: "alert-signs", type: "symbol", ...points, filter: isMarked,
      layout: { ...text("!", 12), "text-allow-overlap": true, "text-padding": 0 },
      paint: { "text-color": "#fff", "text-halo-color": "#fff", "text-halo-width": 0.3 },
    },
  ];
}
