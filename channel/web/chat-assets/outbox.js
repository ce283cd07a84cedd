// Sends messages in order. Each keeps its id through every attempt, so it counts once.

import { backOff, request } from "./api.js";
import { catchUp } from "./connection.js";
import { $, el, remembered, sleep } from "./dom.js";
import { userMessage } from "./message.js";
import * as scroll from "./scroll.js";

const saved = remembered("outbox", []);
const unsent = new Set();
let queue = Promise.resolve();

// crypto.randomUUID would need HTTPS.
const newID = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export function send(text, files = [], id = newID()) {
  const status = el("p", { className: "status", role: "status" });
  const entry = { id, text, files, status, element: userMessage({ id, text, files }) };
  entry.element.append(status);
  $("pending").append(entry.element);
  unsent.add(entry);
  save();
  enqueue(entry);
  scroll.toEnd();
}

/** Sends again what a reload cut off. Files do not outlive the page, so leaving with some needs a yes. */
export function resume() {
  for (const { text, id } of saved.get()) send(text, [], id);
  addEventListener("beforeunload", (event) => {
    if ([...unsent].some((entry) => entry.files.length)) event.preventDefault();
  });
}

function save() {
  saved.set([...unsent].filter((entry) => !entry.files.length).map(({ id, text }) => ({ id, text })));
}

function forget(entry) {
  unsent.delete(entry);
  save();
}

function enqueue(entry) {
  entry.element.classList.remove("failed");
  entry.status.replaceChildren("Sending…");
  queue = queue.then(() => deliver(entry));
}

async function deliver(entry) {
  for (let failures = 0; ; failures++) {
    try {
      await request("POST", "messages", bodyOf(entry));
      break;
    } catch (error) {
      // A file that has been moved fails as the network does, and must not hold up the rest for ever.
      const hopeless = entry.files.length && navigator.onLine && failures >= 4;
      if (hopeless || (error.status > 0 && error.status < 500)) return fail(entry, error);
      entry.status.replaceChildren("Waiting to send…");
      await backOff(failures);
    }
  }
  forget(entry);
  entry.status.replaceChildren();
  retire(entry.element);
}

/** Removes a sent message's stand-in, unless the stored message has already taken its place. */
async function retire(element) {
  await sleep(1000);
  if (element.isConnected) catchUp().then(() => element.remove(), () => retire(element));
}

function bodyOf({ id, text, files }) {
  const fields = { id, text, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone ?? "" };
  if (!files.length) return fields;
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  for (const file of files) form.append("file", file);
  return form;
}

function fail(entry, error) {
  const discard = () => {
    forget(entry);
    entry.element.remove();
  };
  entry.element.classList.add("failed");
  entry.status.replaceChildren(
    `Not sent. ${error.message}`,
    el("button", { className: "retry", onclick: () => enqueue(entry) }, "Try again"),
    el("button", { onclick: discard }, "Discard"),
  );
}
