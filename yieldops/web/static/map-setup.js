// The set-up that every map shares. Its container comes from the macro `canvas` in map_parts.html.

// Room around the fields for the controls that float over the map.
export function framing(container) {
  const padding = container.clientWidth > 600 ? 70 : { top: 28, bottom: 44, left: 20, right: 50 };
  return { padding, maxZoom: 15, animate: false };
}

// A north-up map over the base map, if one is set. Resolves to `{ map, library }` once layers can be added.
// Where the browser cannot draw it, says so in the container and resolves to null.
export async function createMap(container, { bounds, sources = {}, layers = [], ...options } = {}) {
  const { basemap } = container.dataset;
  let library, map;
  try {
    library = await import(container.dataset.library);
    map = new library.Map({
      container,
      style: {
        version: 8,
        sources: { ...sources, ...(basemap && { base: { type: "raster", tiles: [basemap], tileSize: 256 } }) },
        layers: [...(basemap ? [{ id: "base", type: "raster", source: "base" }] : []), ...layers],
      },
      bounds: bounds ?? [-130, -40, 150, 65],
      fitBoundsOptions: framing(container),
      attributionControl: false,
      dragRotate: false,
      touchPitch: false,
      renderWorldCopies: false,
      fadeDuration: 0,
      maxZoom: 18,
      ...options,
    });
  } catch (error) {
    container.textContent = "This browser cannot draw the map, which needs WebGL.";
    container.classList.add("undrawn");
    console.error(error);
    return null;
  }
  map.touchZoomRotate.disableRotation();
  map.keyboard.disableRotation();
  map.addControl(new library.NavigationControl({ showCompass: false }));
  map.addControl(new library.ScaleControl(), "bottom-right");
  map.on("dataloading", () => (container.ariaBusy = "true"));
  map.on("idle", () => (container.ariaBusy = "false"));
  await map.once("style.load");
  return { map, library };
}
