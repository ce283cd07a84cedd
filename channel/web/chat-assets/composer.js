// Where a message is written, and its files are picked, pasted or dropped.

import * as commands from "./commands.js";
import { $, complain, el, formatSize, icon, remembered } from "./dom.js";
import { fileCard } from "./message.js";
import { send } from "./outbox.js";

const input = $("text");
const limit = (name) => Number(document.body.dataset[name]);
const saved = remembered("draft", "");
const touch = matchMedia("(pointer: coarse)");
const files = new Set();

function fit() {
  input.style.height = "auto";
  input.style.height = `${input.scrollHeight}px`;
}

function changed() {
  fit();
  $("send").disabled = !input.value.trim() && !files.size;
  saved.set(input.value);
  commands.update();
}

function attach(added) {
  for (const file of added) {
    if (files.size >= limit("attachments")) {
      complain(`A message can have at most ${limit("attachments")} files.`);
    } else if (file.size > limit("fileBytes")) {
      complain(`${file.name} is too large. A file can be at most ${formatSize(limit("fileBytes"))}.`);
    } else {
      files.add(file);
      $("attached").append(removableCard(file));
    }
  }
  changed();
  input.focus();
}

function removableCard(file) {
  const card = fileCard(file);
  const onclick = () => {
    files.delete(file);
    card.remove();
    changed();
    input.focus();
  };
  card.append(el("button", { type: "button", className: "quiet", ariaLabel: `Remove ${file.name}`, onclick }, icon("cross")));
  return card;
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("send").disabled) return;
  if (new Blob([input.value]).size > limit("messageBytes")) {
    return complain(`That is too long. A message can be at most ${formatSize(limit("messageBytes"))}.`);
  }
  send(input.value.replace(/^\s*\n/, "").trimEnd(), [...files]);
  input.value = "";
  files.clear();
  $("attached").replaceChildren();
  $("problem").replaceChildren();
  changed();
  input.focus();
};

window.onresize = fit;
input.oninput = changed;
input.onkeydown = (event) => {
  if (event.isComposing || event.keyCode === 229) return; // the key belongs to an input method
  if (commands.press(event)) {
    event.preventDefault();
  } else if (event.key === "Enter" && !event.shiftKey && (!touch.matches || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    $("composer").requestSubmit();
  }
};

$("attach").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  attach(target.files);
  target.value = "";
};

addEventListener("paste", (event) => {
  // Spreadsheets and word processors copy a picture of their text as well.
  const { files: pasted, types } = event.clipboardData;
  if (!pasted.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  attach(pasted);
});

for (const name of ["dragenter", "dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").hidden = name === "drop";
    if (name === "drop") attach(event.dataTransfer.files);
  });
}
$("drop").ondragleave = $("drop").onclick = () => ($("drop").hidden = true);

input.value = saved.get();
changed();
