// The form for a note: it gathers photos and a position, and hands over a note for the outbox.

const VALUES = ["field", "alerts_checked_on", "alert_right", "cause", "text", "damage_pct", "latitude", "longitude"];
const LOCATING = { enableHighAccuracy: true, timeout: 60_000 };

const form = document.querySelector("#note");
const inputs = form?.elements;
const part = (selector) => form.querySelector(selector);

let photos = [];
let shrinking = Promise.resolve();
/** The refused note that is being edited, if one is. */
let edited = null;

const complain = (problem) => (part("[role=alert]").textContent = problem);

// crypto.randomUUID needs HTTPS.
const newToken = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** An upright JPEG that is small enough for a weak signal. The browser decodes it, so Safari also takes HEIC. */
async function shrink(file) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject })).finally(() => URL.revokeObjectURL(image.src));
  const scale = Math.min(1, inputs.photos.dataset.longestSide / Math.max(image.width, image.height));
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, width, height);
  pen.drawImage(image, 0, 0, width, height);
  return (await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.85))).arrayBuffer();
}

async function addPhotos(files) {
  for (const file of files) {
    if (photos.length >= inputs.photos.dataset.most) return complain(`A note can have up to ${photos.length} photos.`);
    try {
      showPhotos([...photos, await shrink(file)]);
    } catch {
      complain(`This browser cannot read ${file.name}. If it is a HEIC photo, set the camera to take JPEGs.`);
    }
  }
}

function showPhotos(chosen) {
  photos = chosen;
  for (const image of form.querySelectorAll("#chosen img")) URL.revokeObjectURL(image.src);
  const items = photos.map((photo, index) => {
    const src = URL.createObjectURL(new Blob([photo], { type: "image/jpeg" }));
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "Remove" });
    remove.setAttribute("aria-label", `Remove photo ${index + 1}`);
    remove.onclick = () => {
      showPhotos(photos.filter((each) => each !== photo));
      inputs.photos.focus();
    };
    const item = document.createElement("li");
    item.append(Object.assign(new Image(), { src, alt: `Photo ${index + 1}` }), remove);
    return item;
  });
  part("#chosen").replaceChildren(...items);
}

function setPosition(words, { latitude = "", longitude = "" } = {}) {
  inputs.latitude.value = latitude;
  inputs.longitude.value = longitude;
  part("#locate small").textContent = words;
}

function locate({ target: box }) {
  setPosition(box.checked ? "Looking…" : "");
  if (!box.checked) return;
  const found = ({ coords }) => box.checked && setPosition(`To within ${Math.ceil(coords.accuracy)} m`, coords);
  const failed = () => {
    box.checked = false;
    setPosition("The device gave no position.");
  };
  navigator.geolocation.getCurrentPosition(found, failed, LOCATING);
}

/** Only a field with an alert is asked about it. */
function askAboutAlert(checkedOn = inputs.field.selectedOptions[0]?.dataset.checkedOn ?? "") {
  inputs.alerts_checked_on.value = checkedOn;
  part("#verdict").hidden = !checkedOn;
  if (!checkedOn) inputs.alert_right.value = "";
}

/** Fill the form from a waiting note, or start a new one for `values.field`. */
export function fill({ values, label, ...note }) {
  edited = note.token ? { token: note.token, writtenAt: values.written_at } : null;
  if (![...inputs.field.options].some((option) => option.value === values.field)) {
    inputs.field.add(new Option(label ?? values.field, values.field));
  }
  for (const name of VALUES) inputs[name].value = values[name] ?? "";
  askAboutAlert(values.alerts_checked_on);
  setPosition("", values);
  part("#locate input").checked = Boolean(values.latitude);
  part("details").open = Boolean(values.damage_pct);
  showPhotos(note.photos ?? []);
  complain(note.refusal ?? "");
}

export const isEmpty = () => !photos.length && ["alert_right", "cause", "text", "damage_pct"].every((name) => !inputs[name].value.trim());

/** `save(note)` keeps a note. If it throws, the form shows why and keeps what was typed. */
export function onSave(save) {
  part("#locate").hidden = !isSecureContext;
  part("#locate input").addEventListener("change", locate);
  inputs.field.addEventListener("change", () => askAboutAlert());
  inputs.photos.addEventListener("change", () => {
    const files = [...inputs.photos.files];
    inputs.photos.value = ""; // So that the next photo adds to these.
    complain("");
    shrinking = shrinking.then(() => addPhotos(files));
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    part(".primary").disabled = true;
    try {
      await shrinking;
      if (isEmpty()) throw new Error("Write something, choose a cause or add a photo.");
      const values = Object.fromEntries(VALUES.map((name) => [name, inputs[name].value]));
      values.written_at = edited?.writtenAt ?? new Date().toISOString();
      edited ??= { token: newToken(), writtenAt: values.written_at }; // A second try is the same note.
      await save({ token: edited.token, account: inputs.account.value, label: inputs.field.selectedOptions[0].text, values, photos });
      fill({ values: { field: values.field } });
    } catch (error) {
      complain(error.message);
    }
    part(".primary").disabled = false;
  });
}
