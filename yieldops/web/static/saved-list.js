// The copy of the scouting list that opens without a signal. The page saves it, and the service worker serves it.

export const CACHE = "scouting";
export const LIST = "/scouting";
/** The worker's Server-Timing mark on a page that came from the copy. */
export const FROM_COPY = "saved-copy";

export const forget = () => caches.delete(CACHE);

export const isCopy = () =>
  performance.getEntriesByType("navigation")[0]?.serverTiming?.some((mark) => mark.name === FROM_COPY);

/** Save the open list with the scripts and styles that it loaded. */
export async function save() {
  await navigator.serviceWorker.register("/scouting-worker.js", { type: "module" });
  // Opened first: if a logout deletes it meanwhile, what follows goes into the deleted cache.
  const cache = await caches.open(CACHE);
  const loaded = performance.getEntriesByType("resource").map((entry) => new URL(entry.name).pathname);
  await cache.addAll([...new Set(loaded.filter((path) => path.startsWith("/static/")))]);
  const page = await fetch(LIST + location.search, { cache: "no-store", redirect: "error" });
  if (!page.ok) throw new Error(`The list answered ${page.status}`);
  await cache.put(LIST, page);
  await navigator.serviceWorker.ready;
}
