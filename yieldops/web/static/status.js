// Follows a run: its card is refreshed until it ends, and then the rest of the page once.
const EVERY_MS = 2000;
const lost = document.getElementById("run-lost");

/** Copies the parts with these ids from a page, and gives that page, or null if it could not be had. */
async function refresh(address, ids) {
  const response = await fetch(location.origin + address).catch(() => null);
  const text = response?.ok && (await response.text().catch(() => null));
  lost.hidden = Boolean(text);
  if (response?.status === 401) location.reload();
  if (!text) return null;
  const page = new DOMParser().parseFromString(text, "text/html");
  for (const id of ids) {
    const [shown, fresh] = [document, page].map((each) => each.getElementById(id));
    if (shown.innerHTML !== fresh.innerHTML) shown.replaceChildren(...fresh.childNodes);
  }
  return page;
}

let isBusy = Boolean(document.querySelector("[data-follow]"));
while (isBusy) {
  await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  let page = await refresh("/status/run", ["run-state", "run-details"]);
  if (page && !page.querySelector("[data-follow]")) page = await refresh("/status", ["records"]);
  isBusy = !page || Boolean(page.querySelector("[data-follow]"));
}
