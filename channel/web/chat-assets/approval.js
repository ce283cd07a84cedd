// Requests that wait for the user's decision.

import { request } from "./api.js";
import { complain, el, icon, once } from "./dom.js";

const outcomes = {
  approved: ["check", "Approved"],
  denied: ["cross", "Denied"],
  expired: ["clock", "Expired"],
  cancelled: ["cross", "Cancelled"],
  closed: ["clock", "No longer open"],
};

export function card({ code, status }, body) {
  const row = el("div", { className: "decision", tabIndex: -1 });
  row.dataset.code = code;
  show(row, status);
  return el("div", { className: "approval" }, body, row);
}

function show(row, status) {
  if (row.dataset.status === status) return;
  row.dataset.status = status;
  if (status !== "open") return row.replaceChildren(icon(outcomes[status][0]), outcomes[status][1]);
  row.replaceChildren(
    el("button", { className: "approve", onclick: once(() => decide(row, "approve")) }, "Approve"),
    el("button", { className: "deny", onclick: once(() => decide(row, "deny")) }, "Deny"),
  );
}

async function decide(row, decision) {
  row.focus(); // the button is about to go
  try {
    show(row, (await request("POST", `approvals/${row.dataset.code}/${decision}`)).status);
  } catch (error) {
    complain(error.message);
    refresh();
  }
}

/** Looks whether the open requests have been decided elsewhere, or have expired. */
export function refresh() {
  for (const row of document.querySelectorAll(".decision[data-status=open]")) {
    request("GET", `approvals/${row.dataset.code}`).then(
      ({ status }) => status !== "open" && show(row, status),
      (error) => error.status === 404 && show(row, "closed"),
    );
  }
}
