// An outline or a line, edited on a map with Terra Draw or one corner at a time.
// Terra Draw knows neither holes nor several parts, so each ring is a polygon of its own.
import { DECIMALS, nearestCorner, nearestEdge, rounded } from "./corners.js";

const COLOUR = "#e8590c", HOLE_COLOUR = "#1b5e8c";
const REACH_PX = 22;

export class Sketch {
  rings = [];
  // Whether the last ring still takes corners, and whether the next one is a hole.
  isOpen = false;
  #nextIsHole = false;
  // Rings that Terra Draw cannot hold, such as one of two corners.
  #apart = [];
  #earlier = [];
  #isShowing = false;
  #map; #draw; #isLine; #mode; #onChange;

  // `snap` gives the corner of a neighbour near a place, if there is one.
  constructor(map, { isLine, snap, onChange }) {
    const { TerraDraw, TerraDrawLineStringMode, TerraDrawPolygonMode, TerraDrawSelectMode } = window.terraDraw;
    const { TerraDrawMapLibreGLAdapter } = window.terraDrawMaplibreGlAdapter;
    [this.#map, this.#isLine, this.#onChange] = [map, isLine, onChange];
    this.#mode = isLine ? "linestring" : "polygon";
    const colour = ({ properties }) => ((properties.hole ?? this.#nextIsHole) ? HOLE_COLOUR : COLOUR);
    const snapping = isLine ? undefined : { toCustom: ({ lng, lat }) => snap([lng, lat]) };
    const shared = { pointerDistance: REACH_PX, keyEvents: null };
    const coordinates = { midpoints: { draggable: true }, draggable: true, deletable: true, snappable: snapping };
    this.#draw = new TerraDraw({
      adapter: new TerraDrawMapLibreGLAdapter({ map, coordinatePrecision: DECIMALS, minPixelDragDistance: 6 }),
      modes: [
        new TerraDrawPolygonMode({
          ...shared, snapping, showCoordinatePoints: false,
          styles: { fillColor: colour, fillOpacity: 0.15, outlineColor: colour, outlineWidth: 3, closingPointColor: COLOUR, closingPointWidth: 7 },
        }),
        new TerraDrawLineStringMode({
          ...shared, styles: { lineStringColor: COLOUR, lineStringWidth: 3, closingPointColor: COLOUR, closingPointWidth: 7 },
        }),
        new TerraDrawSelectMode({
          ...shared, allowManualDeselection: false,
          flags: { [this.#mode]: { feature: { selfIntersectable: true, coordinates } } },
          styles: {
            selectedPolygonColor: colour, selectedPolygonFillOpacity: 0.15, selectedPolygonOutlineColor: colour,
            selectedPolygonOutlineWidth: 3, selectedLineStringColor: COLOUR, selectedLineStringWidth: 3,
            selectionPointColor: COLOUR, selectionPointWidth: 7, midPointColor: "#ffffff", midPointOutlineColor: COLOUR,
          },
        }),
      ],
    });
    this.#draw.start();
    map.addSource("open-ring", { type: "geojson", data: { type: "FeatureCollection", features: [] } });
    map.addLayer({ id: "open-edges", type: "line", source: "open-ring", paint: { "line-color": COLOUR, "line-width": 3 } });
    map.addLayer({ id: "open-corners", type: "circle", source: "open-ring", paint: { "circle-color": COLOUR, "circle-radius": 6 } });
    this.#draw.on("change", () => this.#isShowing || this.#readMap());
    this.#draw.on("finish", (_, { action }) => (action === "draw" ? setTimeout(() => this.finish()) : this.#remember()));
    map.on("click", ({ lngLat }) => this.#draw.getMode() === "static" && this.add(lngLat.toArray()));
  }

  get canUndo() {
    return this.isOpen || this.#earlier.length > 1;
  }

  // Replace everything. With nothing to show, drawing begins.
  set(rings) {
    this.rings = rings;
    this.finish({ keepShort: true });
  }

  begin({ hole = false } = {}) {
    this.finish();
    this.#nextIsHole = hole;
    this.#draw.setMode(this.#mode);
    this.#onChange();
  }

  get isDrawing() {
    return this.#draw.getMode() !== "select";
  }

  finish({ keepShort = false } = {}) {
    if (!keepShort) this.rings = this.rings.filter((ring) => this.#isComplete(ring));
    this.isOpen = this.#nextIsHole = false;
    this.#remember();
    this.#show();
  }

  // The next corner of what is being drawn, or else a new corner in the nearest edge.
  add(place) {
    if (this.isDrawing || this.#isLine) {
      if (!this.isOpen && this.isDrawing) this.rings.push({ hole: this.#nextIsHole, corners: [] });
      this.rings.at(-1).corners.push(rounded(place));
      this.isOpen = true;
      return this.#show();
    }
    const { ring, at } = nearestEdge(this.rings, place);
    ring.corners.splice(at, 0, rounded(place));
    this.finish();
  }

  move(place) {
    this.#editNearest(place, (corners, at) => (corners[at] = rounded(place)));
  }

  remove(place) {
    this.#editNearest(place, (corners, at) => corners.splice(at, 1));
  }

  // Remove the part or hole whose corners are shown.
  removeChosen() {
    const chosen = this.#features().findIndex(({ properties }) => properties.selected);
    if (chosen >= 0) this.rings.splice(chosen, 1);
    this.finish();
  }

  undo() {
    if (this.isOpen) {
      this.rings.at(-1).corners.pop();
      return this.rings.at(-1).corners.length ? this.#show() : this.finish();
    }
    if (this.#earlier.length > 1) this.#earlier.pop();
    this.set(JSON.parse(this.#earlier.at(-1)));
  }

  #editNearest(place, edit) {
    const found = nearestCorner(this.rings, place);
    if (!found) return;
    edit(found.ring.corners, found.at);
    if (this.isOpen && this.rings.at(-1).corners.length) this.#show();
    else this.finish();
  }

  #isComplete({ corners }) {
    return corners.length >= (this.#isLine ? 2 : 3);
  }

  #remember() {
    const state = JSON.stringify(this.rings);
    if (state !== this.#earlier.at(-1)) this.#earlier.push(state);
    this.#onChange();
  }

  #features() {
    return this.#draw.getSnapshot().filter(({ geometry }) => geometry.type !== "Point");
  }

  #readMap() {
    const features = this.#features();
    const drawn = features.map(({ geometry: { coordinates }, properties }) => {
      // While it is drawn, a shape ends at the pointer.
      const corners = this.#isLine
        ? coordinates.slice(0, properties.currentlyDrawing ? -1 : undefined)
        : coordinates[0].slice(0, properties.committedCoordinateCount ?? -1);
      return { hole: properties.hole ?? this.#nextIsHole, corners };
    });
    this.isOpen = features.some(({ properties }) => properties.currentlyDrawing);
    this.rings = [...drawn, ...this.#apart];
    this.#onChange();
  }

  #show() {
    this.#isShowing = true;
    this.#draw.setMode("static");
    this.#draw.clear();
    const shown = [];
    this.#apart = this.rings.filter((ring) => {
      if (!this.#isComplete(ring)) return true;
      const { hole, corners } = structuredClone(ring);
      const geometry = this.#isLine
        ? { type: "LineString", coordinates: corners }
        : { type: "Polygon", coordinates: [[...corners, corners[0]]] };
      const [{ id, valid }] = this.#draw.addFeatures([{ type: "Feature", geometry, properties: { mode: this.#mode, hole } }]);
      if (valid) shown.push({ id, ...ring });
      return !valid;
    });
    const loose = this.isOpen ? this.rings.slice(-1) : this.#apart;
    const lines = loose.map(({ corners }) => [corners[0], ...corners]);
    const points = { type: "MultiPoint", coordinates: lines.flat() };
    const geometries = [{ type: "MultiLineString", coordinates: lines }, points];
    this.#map.getSource("open-ring").setData({ type: "GeometryCollection", geometries });
    if (!this.isOpen) this.#draw.setMode(this.rings.length ? "select" : this.#mode);
    if (!this.isOpen && shown.length) this.#draw.selectFeature(nearestCorner(shown, this.#map.getCenter().toArray()).ring.id);
    this.#isShowing = false;
    this.#onChange();
  }
}
