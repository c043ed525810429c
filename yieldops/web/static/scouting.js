// The scouting list and the page for a note: saving the list for later, and showing what waits to be sent.

import * as noteForm from "/static/note-form.js";
import * as outbox from "/static/outbox.js";
import * as savedList from "/static/saved-list.js";

const RETRY_MS = 30_000;
const OBSTACLES = {
  signal: "The server cannot be reached. Sending is tried again while this page is open.",
  server: "The server has a problem. Sending is tried again while this page is open.",
  login: "Your login has ended. ",
};

const form = document.querySelector("#note");
const dialog = document.querySelector("dialog");
const panel = document.querySelector("#outbox");
const account = form?.elements.account.value;
const isList = Boolean(document.querySelector("[data-list]"));

let obstacle;
let lastSent;
let sending = Promise.resolve();

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

const sayOfList = (words) => (document.querySelector("#offline").textContent = words);

async function saveList() {
  if (!isSecureContext) return sayOfList("This address is not HTTPS, so the list will not open without a signal. Keep it open while you walk.");
  if (savedList.isCopy()) return sayOfList("The server did not answer, so this is the list that was saved on this device.");
  await savedList.save().then(
    () => sayOfList("Saved on this device: this list opens without a signal."),
    () => sayOfList("This list could not be saved on the device. Keep it open while you walk."),
  );
}

function openForm(note) {
  noteForm.fill(note);
  if (dialog) dialog.showModal();
  else form.elements.field.focus();
}

function listItem(note) {
  const item = panel.querySelector("template").content.cloneNode(true);
  const written = new Date(note.values.written_at).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const about = note.photos.length ? `${written}, ${counted(note.photos.length, "photo")}` : written;
  const texts = { field: note.label, about, text: note.values.text, refusal: note.refusal ? `Not accepted. ${note.refusal}` : "" };
  for (const [name, text] of Object.entries(texts)) item.querySelector(`[data-part=${name}]`).textContent = text;
  const actions = {
    send: () => outbox.setRefusal(note.token, null).then(sendSoon),
    edit: () => openForm(note),
    delete: () => confirm(`Delete the note for ${note.label}? It cannot be brought back.`) && outbox.discard(note.token),
  };
  for (const [name, action] of Object.entries(actions)) item.querySelector(`[data-do=${name}]`).onclick = action;
  // Any other may be stored already, with its reply lost, and the server would pass over the edit.
  item.querySelector("[data-do=edit]").hidden = !note.refusal;
  return item;
}

async function showOutbox() {
  const notes = await outbox.waiting().catch(() => []);
  const own = notes.filter((note) => note.account === account);
  const others = notes.length - own.length;
  const isStuck = own.some((note) => !note.refusal) && obstacle;
  const words = [
    lastSent && `Sent: the note for ${lastSent}.`,
    own.length && `${counted(own.length, "note")} kept on this device, not sent yet.`,
    others && `${counted(others, "note")} by someone else will be sent when they log in here.`,
    isStuck && OBSTACLES[obstacle],
  ].filter(Boolean).join(" ");
  // Drawing the same again would drop the focus, and have it read out.
  const state = JSON.stringify([words, own.map((note) => [note.token, note.refusal, note.values])]);
  if (state === panel.dataset.state) return;
  panel.dataset.state = state;
  const status = panel.querySelector("[role=status]");
  status.className = `message ${notes.length ? "warning" : "success"}`;
  status.textContent = words;
  if (isStuck === "login") {
    status.append(Object.assign(document.createElement("a"), { href: "/login?next=/scouting", textContent: `Log in as ${account}` }), " to send.");
  }
  panel.querySelector("ul").replaceChildren(...own.map(listItem));
}

/** One round of sending at a time. */
function sendSoon() {
  sending = sending.then(async () => {
    obstacle = await outbox.sendWaiting(account).catch(() => undefined);
    await showOutbox();
  });
}

async function saveNote(note) {
  lastSent = null;
  try {
    await outbox.keep(note);
  } catch {
    // The device is full, or keeps nothing for this site.
    const { refusal, obstacle: failed } = await outbox.send(note);
    if (refusal || failed) throw new Error(refusal ?? "This device cannot keep the note, and it could not be sent. Leave this page open and try again.");
    lastSent = note.label;
  }
  await showOutbox();
  dialog?.close();
  panel.focus();
  sendSoon();
  sending.then(() => obstacle && sendInBackground());
  navigator.storage?.persist?.();
}

/** Where the browser can, it goes on trying after the page is closed. */
async function sendInBackground() {
  const registration = await navigator.serviceWorker?.getRegistration();
  await registration?.sync?.register(account).catch(() => {});
}

function startNotes() {
  noteForm.onSave(saveNote);
  outbox.changes.onmessage = ({ data: { sent } }) => {
    if (sent?.account === account) lastSent = sent.label;
    if (sent && isList) sayOfList("Reload the page to bring this list up to date.");
    showOutbox();
  };
  addEventListener("beforeunload", (event) => (dialog?.open ?? true) && !noteForm.isEmpty() && event.preventDefault());
  addEventListener("online", sendSoon);
  document.addEventListener("visibilitychange", () => document.hidden || sendSoon());
  setInterval(sendSoon, RETRY_MS);
  showOutbox();
  sendSoon();
}

function startDialog() {
  const mayClose = () => noteForm.isEmpty() || confirm("Close without saving?");
  dialog.addEventListener("cancel", (event) => event.target === dialog && !mayClose() && event.preventDefault());
  Object.assign(form.querySelector("#cancel"), { hidden: false, onclick: () => mayClose() && dialog.close() });
  for (const link of document.querySelectorAll("[data-note]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      openForm({ values: { field: link.dataset.note } });
    });
  }
  // Without a signal, the saved list also stands in for the page for a note.
  if (location.pathname === `${savedList.LIST}/note`) openForm({ values: { field: new URLSearchParams(location.search).get("id") ?? "" } });
}

if (form) startNotes();
if (dialog) startDialog();
if (isList) addEventListener("pageshow", saveList);
