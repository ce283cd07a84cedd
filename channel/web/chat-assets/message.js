// Draws one message.

import * as approval from "./approval.js";
import { copyButton, el, formatSize, icon } from "./dom.js";
import { prose } from "./prose.js";

export function userMessage({ id, text, files, at }) {
  const article = el("article", { className: "message user", ariaLabel: "You" },
    fileList(files),
    text.trim() && el("p", { className: "bubble", dir: "auto", title: at ? clock(at) : "" }, text));
  article.dataset.id = id;
  return article;
}

export function agentMessage({ text, html, files, at, scheduled, approval: request }) {
  const time = el("time", { dateTime: at }, clock(at));
  const body = html && el("div", { className: "prose" }, prose(html));
  return el("article", { className: "message agent", ariaLabel: document.querySelector("h1").textContent },
    scheduled && el("p", { className: "label" }, icon("clock"), "Scheduled for you", time),
    request ? approval.card(request, body) : body,
    fileList(files),
    body && !request && !scheduled && el("div", { className: "meta" }, copyButton("Copy the answer", text), time));
}

const clock = (at) => new Date(at).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

const fileList = (files) => files?.length && el("div", { className: "files" }, ...files.map(fileCard));

/** Draws a stored file, which has a url to download it from, or a File that is not sent yet. */
export function fileCard(file) {
  const card = el(file.url ? "a" : "div", { className: "file", title: file.name },
    el("span", { className: "thumb" }, icon("file")),
    el("span", { className: "about" }, el("b", {}, file.name), el("small", {}, formatSize(file.size))),
    file.url && icon("download"));
  if (file.url) Object.assign(card, { href: file.url, download: file.name });
  if (/^image\/(png|jpeg|gif|webp)$/.test(file.type)) {
    const image = el("img", { alt: "", loading: "lazy", src: file.url ?? URL.createObjectURL(file) });
    image.onload = image.onerror = (event) => {
      URL.revokeObjectURL(image.src);
      if (event.type === "load") return;
      image.remove();
      card.classList.remove("picture");
    };
    card.firstChild.append(image);
    card.classList.add("picture");
  }
  return card;
}
