// Fetches a picture from the server, which answers 202 for as long as it is still reading the scene.
const PATIENCE_MS = 60_000, FIRST_PAUSE_MS = 150, LONGEST_PAUSE_MS = 1500;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Resolves to `{ image, days }`, or to null where no scene shows the place. An error's message is for the reader,
// and its cause is the status of the server's refusal, if there was one.
export async function fetchPicture(url, signal, onWait = () => {}) {
  const deadline = Date.now() + PATIENCE_MS;
  for (let wait = FIRST_PAUSE_MS; Date.now() < deadline; wait = Math.min(1.4 * wait, LONGEST_PAUSE_MS)) {
    const response = await fetch(url, { signal }).catch(() => {
      signal.throwIfAborted();
      throw new Error("The server did not answer.");
    });
    if (response.status === 204) return null;
    if (response.headers.get("content-type") === "image/webp") {
      return { image: await response.blob(), days: response.headers.get("picture-days").split("/") };
    }
    if (response.status !== 202) {
      const refusal = await response.json().catch(() => null);
      throw new Error(refusal?.detail ?? "The picture could not be loaded. Reload the page.", { cause: response.status });
    }
    onWait();
    await pause(wait);
  }
  throw new Error("The satellite scene is slow to arrive. Try again later.");
}
