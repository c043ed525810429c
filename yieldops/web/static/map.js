// The server renders the list. This script refreshes it and the map without leaving the page.
// The address holds the filters, so Back, a reload and a bookmark all work.
import { drawUnits } from "./unit-map.js";

const TYPING_PAUSE_MS = 250, CHECK_EVERY_MS = 10_000;
const REFRAMING = ["q", "crop", "farm", "kind", "alerts"];

const byId = (id) => document.getElementById(id);
const form = byId("filters"), list = byId("list");

let unitMap, request, typing, lastInput;
let shownSearch = location.search;

// Where the reader was, for each address of this tab.
function rememberPosition() {
  const position = { camera: unitMap?.camera(), list: list.scrollTop, page: scrollY };
  sessionStorage.setItem(`map${shownSearch}`, JSON.stringify(position));
}

function restorePosition() {
  const position = JSON.parse(sessionStorage.getItem(`map${shownSearch}`));
  list.scrollTop = position?.list ?? 0;
  scrollTo(0, position?.page ?? 0);
  return position?.camera;
}

function replaceParts(page) {
  const focused = document.activeElement.id;
  const unfolded = [...document.querySelectorAll(".fold[aria-expanded=true], #gaps[open]")].map(({ id }) => id);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (part.innerHTML !== fresh.innerHTML) part.replaceChildren(...fresh.childNodes);
    Object.assign(part.dataset, fresh.dataset);
  }
  for (const part of unfolded.map(byId).filter(Boolean)) {
    Object.assign(part, part.matches("details") ? { open: true } : { ariaExpanded: "true" });
  }
  form.hidden = page.getElementById("filters").hidden;
  if (focused && focused !== document.activeElement.id) (byId(focused) ?? list).focus({ preventScroll: true });
}

// Fetches the page at an address, and shows its parts. Resolves to false if something else was asked for since.
async function load(address, options = {}) {
  request?.abort();
  const own = (request = new AbortController());
  list.ariaBusy = "true";
  try {
    const response = await fetch(new URL(address, location.origin), { ...options, signal: own.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("list")) throw new Error(response.statusText);
    replaceParts(page);
  } catch (error) {
    if (own.signal.aborted) return false;
    throw error;
  } finally {
    if (request === own) list.ariaBusy = "false";
  }
  unitMap?.refresh();
  return true;
}

// Loading the page itself tells the reader what is wrong, where a stale list would not.
const loadOrLeave = (address) => load(address).catch(() => location.assign(address));

async function go(address, { replace = false, reframe = false } = {}) {
  rememberPosition();
  if (!(await loadOrLeave(address))) return;
  history[replace ? "replaceState" : "pushState"](null, "", new URL(address, location.origin));
  shownSearch = location.search;
  list.scrollTop = 0;
  if (reframe) unitMap?.showAll();
}

function showSearchOfAddress() {
  form.elements.q.value = new URLSearchParams(location.search).get("q") ?? "";
}

function applyFilters(changed) {
  const query = new URLSearchParams(location.search);
  query.delete("page");
  if (changed === "year") ["week", "revised"].forEach((name) => query.delete(name));
  const values = new FormData(form);
  for (const { name } of form.querySelectorAll("[name]")) {
    // A past week keeps its year, and the default of a menu is left out, so that a bookmark follows the season.
    if (["year", "kind"].includes(name) && name !== changed) continue;
    if (values.get(name) && !(name === "sort" && values.get(name) === "worst")) query.set(name, values.get(name));
    else query.delete(name);
  }
  // A search is one step back, however many letters it has.
  const replace = changed === "q" && lastInput === "q";
  lastInput = changed;
  go(query.size ? `/?${query}` : "/", { replace, reframe: REFRAMING.includes(changed) });
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => applyFilters(target.name), target.name === "q" ? TYPING_PAUSE_MS : 0);
});

document.addEventListener("click", async (event) => {
  const fold = event.target.closest(".fold"), link = event.target.closest("a[data-show]");
  if (fold) fold.ariaExpanded = fold.ariaExpanded !== "true";
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  lastInput = null;
  const turnsPage = link.closest(".pages");
  await go(link.getAttribute("href"), { reframe: !list.querySelector("li") });
  showSearchOfAddress();
  if (turnsPage) list.querySelector("a")?.focus();
  else if (document.activeElement === document.body) list.focus({ preventScroll: true });
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".review")) return;
  event.preventDefault();
  // Sent as a plain form, a refusal shows its cause.
  load(event.target.getAttribute("action"), { method: "POST" }).catch(() => document.body.appendChild(event.target).submit());
});

for (const type of ["mouseover", "focusin"]) {
  list.addEventListener(type, ({ target }) => unitMap?.highlight(target.closest("[data-unit]")?.dataset.unit));
}

addEventListener("pagehide", rememberPosition);
addEventListener("popstate", async () => {
  if (location.search === shownSearch) return;
  rememberPosition();
  [shownSearch, lastInput] = [location.search, null];
  if (!(await loadOrLeave(`/${shownSearch}`))) return;
  showSearchOfAddress();
  unitMap?.moveTo(restorePosition());
});

// An import or a run elsewhere changes the list and the map together.
async function refreshIfOutdated() {
  if (document.hidden || list.ariaBusy === "true") return;
  const response = await fetch(`${location.origin}/tiles/version`);
  if (!response.ok || (await response.text()) === byId("legend").dataset.version || list.ariaBusy === "true") return;
  const showedAll = unitMap?.showsAll();
  if ((await load(`/${shownSearch}`)) && showedAll) unitMap.showAll();
}
const checkQuietly = () => refreshIfOutdated().catch(() => {}); // Without a signal, what is shown stays.
setInterval(checkQuietly, CHECK_EVERY_MS);
document.addEventListener("visibilitychange", checkQuietly);

// A unit's page links back with this fragment.
const isReturn = location.hash === "#back" || performance.getEntriesByType("navigation")[0].type !== "navigate";
if (location.hash === "#back") history.replaceState(null, "", `${location.origin}/${shownSearch}`);
history.scrollRestoration = "manual";
unitMap = await drawUnits(isReturn ? restorePosition() : undefined);
unitMap?.refresh();
