// The turn that is running: its dots, its answer so far, and the way to stop it.

import { request } from "./api.js";
import { $, complain, remembered } from "./dom.js";
import { prose } from "./prose.js";

const quiet = 10_000; // a running turn says that it is typing every four seconds
const draft = $("progress").querySelector(".prose");
const ended = new Set(); // a partial can be overtaken by its answer, or by a stop
const saved = remembered("partial", {});
let current = {};
let timer;

export function typing() {
  $("progress").hidden = $("stop").hidden = false;
  clearTimeout(timer);
  timer = setTimeout(end, quiet);
}

export function partial({ id, html }) {
  if (ended.has(id)) return;
  current = { id, html };
  // Finished blocks stay as they are, so that the text does not flicker.
  const blocks = [...prose(html).children];
  const kept = blocks.findIndex((block, i) => !block.isEqualNode(draft.children[i]));
  const from = kept < 0 ? blocks.length : kept;
  while (draft.children.length > from) draft.lastChild.remove();
  draft.append(...blocks.slice(from));
  typing();
}

/** Shows again the answer that was being written before a reload. The server keeps no partials. */
export function resume(history) {
  for (const { id } of history) ended.add(id);
  const { id, html, at } = saved.get();
  if (id && Date.now() - at < quiet) partial({ id, html });
  addEventListener("pagehide", () => saved.set({ ...current, at: Date.now() }));
}

/** Clears the progress. It comes back with the next news, unless that is of the answer with this id. */
export function end(id) {
  ended.add(id);
  clearTimeout(timer);
  current = {};
  draft.replaceChildren();
  if (document.activeElement === $("stop")) $("text").focus();
  $("progress").hidden = $("stop").hidden = true;
}

export async function stop() {
  if ($("stop").hidden) return;
  const { id } = current;
  try {
    await request("POST", "stop");
    end(id);
  } catch (error) {
    complain(`The answer was not stopped. ${error.message}`);
  }
}
