// Starts the page.

import "./composer.js";
import { stayConnected } from "./connection.js";
import { $ } from "./dom.js";
import { resume, send } from "./outbox.js";
import { stop } from "./progress.js";

for (const button of document.querySelectorAll("[data-send]")) {
  button.onclick = () => {
    send(button.dataset.send);
    if (matchMedia("(pointer: fine)").matches) $("text").focus(); // on a phone, the keyboard would cover the answer
  };
}

$("stop").onclick = stop;
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.defaultPrevented && !event.isComposing) stop();
});

resume();
stayConnected();
