// Asking before a decision, and saying that it is done.

import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { redraw } from "../place.js";
import { failure } from "./region.js";

const TOAST_MS = 10_000;
let clearing;

export function toast(text) {
  const element = fill(document.getElementById("toast"), h("p", text));
  clearTimeout(clearing);
  clearing = setTimeout(() => fill(element), TOAST_MS);
}

// `act` gets the form's values and returns what to report. If it fails, the dialog stays with all that was typed.
export function decide({ title, body, verb, act, isDestructive = false }) {
  const trouble = h("div");
  const confirm = h(`button.${isDestructive ? "danger" : "primary"}`, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, t("Cancel", "取消"));
  const form = h("form", { onsubmit }, h("h2", { id: "asked" }, title), body, trouble, h("div.actions", cancel, confirm));
  const dialog = h("dialog", { "aria-labelledby": "asked", onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.disabled) return;
    confirm.disabled = cancel.disabled = true;
    fill(trouble, h("p.loading", { role: "status" }, t("Working…", "处理中…")));
    try {
      toast(await act(Object.fromEntries(new FormData(form))));
      dialog.close();
      redraw();
    } catch (error) {
      // What was decided on has changed or gone, so the page must be read again first.
      const isStale = error.code === "stale" || error.status === 404;
      fill(trouble, isStale ? failure(error, () => redraw(), t("Show how it stands", "查看最新状态")) : failure(error));
      [confirm.disabled, cancel.disabled] = [isStale, false];
      cancel.focus();
      if (!dialog.isConnected) toast(error.message);
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  if (isDestructive) cancel.focus({ preventScroll: true });
  return { confirm };
}
