// Opens the saved scouting list without a signal, deletes it at a logout, and sends notes once a signal is back.

import { sendWaiting } from "/static/outbox.js";
import { CACHE, FROM_COPY, LIST, forget } from "/static/saved-list.js";

const PATIENCE_MS = 6000;
const LOADING_MS = 20_000;
const OFFLINE_PAGES = [LIST, `${LIST}/note`];
const CHANGES_ACCOUNT = ["/login", "/logout", "/setup"];

let copyOpenedAt = 0;

const saved = (path) => caches.match(path, { cacheName: CACHE, ignoreVary: true });

async function listOrCopy(request) {
  const asking = fetch(request);
  const timeout = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  const reply = await Promise.race([asking, timeout]).catch(() => null);
  if (reply?.type === "opaqueredirect" || reply?.status === 401) await forget(); // The login has ended.
  const copy = (!reply || reply.status >= 500) && (await saved(LIST));
  copyOpenedAt = copy ? Date.now() : 0;
  if (!copy) return asking;
  const headers = new Headers(copy.headers);
  headers.set("server-timing", FROM_COPY);
  return new Response(copy.body, { headers });
}

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("fetch", (event) => {
  const { request } = event;
  const { origin, pathname } = new URL(request.url);
  if (origin !== location.origin) return;
  if (CHANGES_ACCOUNT.includes(pathname)) {
    event.waitUntil(forget());
  } else if (request.mode === "navigate" && request.method === "GET" && (OFFLINE_PAGES.includes(pathname) || !navigator.onLine)) {
    event.respondWith(listOrCopy(request));
  } else if (pathname.startsWith("/static/") && Date.now() - copyOpenedAt < LOADING_MS) {
    event.respondWith(saved(pathname).then((file) => file ?? fetch(request)));
  }
});

// The tag is the account. Failing makes the browser try again later.
self.addEventListener("sync", (event) => {
  const retryOn = (obstacle) => (obstacle && obstacle !== "login" ? Promise.reject(new Error(obstacle)) : null);
  event.waitUntil(sendWaiting(event.tag).then(retryOn));
});
