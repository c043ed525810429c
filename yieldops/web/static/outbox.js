// Notes that wait on this device until the server says that it has them. Pages and the service worker share it.
// A note is {token, account, label, values, photos, refusal}. The server stores each token once, so sending
// again is always safe. Photos are ArrayBuffers, since Safari can lose Blobs in IndexedDB.

const STORE = "notes";
const TIMEOUT_MS = 180_000;
const TRY_AGAIN = [408, 425, 429];
const REFUSALS = {
  403: "Your account may not write notes. An admin can change its role.",
  413: "It is too large for the server. Remove a photo.",
};

/** Every tab hears of each change: {sent: note} or {}. */
export const changes = new BroadcastChannel("outbox");

/** Run `work` on the store, and give its request's result once the transaction is on disk. */
function transact(mode, work) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("yieldops-outbox", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "token" });
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      try {
        const transaction = opening.result.transaction(STORE, mode, { durability: "strict" });
        const request = work(transaction.objectStore(STORE));
        transaction.oncomplete = () => resolve(request.result);
        transaction.onabort = () => reject(transaction.error);
      } catch (error) {
        reject(error);
      }
      opening.result.close();
    };
  });
}

async function change(work, news = {}) {
  await transact("readwrite", work);
  const others = new BroadcastChannel("outbox"); // A channel does not hear itself.
  others.postMessage(news);
  others.close();
}

export const keep = (note) => change((store) => store.put(note));

export const discard = (token, news) => change((store) => store.delete(token), news);

/** Record or clear a refusal, unless another tab has sent the note meanwhile. */
export const setRefusal = (token, refusal) =>
  change((store) => {
    const reading = store.get(token);
    reading.onsuccess = () => reading.result && store.put({ ...reading.result, refusal });
    return reading;
  });

/** Everyone's notes, oldest first. */
export async function waiting() {
  const notes = await transact("readonly", (store) => store.getAll());
  return notes.sort((a, b) => a.values.written_at.localeCompare(b.values.written_at));
}

/** Send one note. Gives {} if it is stored, or else its `refusal` or the `obstacle` to sending it now. */
export async function send(note) {
  const body = new FormData();
  for (const [name, value] of Object.entries(note.values)) body.set(name, value);
  body.set("token", note.token);
  body.set("account", note.account);
  for (const photo of note.photos) body.append("photos", new Blob([photo]), "photo.jpg");
  const request = { method: "POST", body, headers: { accept: "application/json" }, redirect: "manual" };
  const reply = await fetch("/scouting/note", { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  if (!reply) return { obstacle: "signal" };
  const answer = await reply.json().catch(() => ({}));
  // A Wi-Fi login page also answers 200.
  if (reply.ok && answer.stored === note.token) return {};
  if (reply.type === "opaqueredirect" || [401, 409].includes(reply.status)) return { obstacle: "login" };
  if (reply.ok || reply.status >= 500 || TRY_AGAIN.includes(reply.status)) return { obstacle: "server" };
  return { refusal: answer.detail ?? REFUSALS[reply.status] ?? `The server answered ${reply.status}.` };
}

/** Send an account's notes, except those that were refused. Gives what stopped any: signal, login or server. */
export async function sendWaiting(account) {
  let stopped;
  for (const { token } of await waiting()) {
    // Read again, since it may have been sent or deleted while the one before was on its way.
    const note = await transact("readonly", (store) => store.get(token));
    if (note?.account !== account || note.refusal) continue;
    const { refusal, obstacle } = await send(note);
    if (refusal) await setRefusal(token, refusal);
    else if (!obstacle) await discard(token, { sent: { account, label: note.label } });
    else if (obstacle === "server") stopped = obstacle;
    else return obstacle;
  }
  return stopped;
}
