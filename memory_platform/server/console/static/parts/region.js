// A part of a page that loads, fails and is redrawn by itself.

import { fill, h, keepingFocus } from "../dom.js";
import { t } from "../language.js";
import { list } from "./layout.js";

// What it shows stays until `reload` has its replacement. An answer that has been overtaken is dropped.
export function region(load) {
  const element = h("div.region", h("p.loading", t("Loading…", "加载中…")));
  let latest = 0;
  element.reload = async () => {
    const turn = ++latest;
    element.setAttribute("aria-busy", "true");
    const content = await load().catch((error) => failure(error, element.reload));
    if (turn !== latest) return;
    keepingFocus(() => fill(element, content));
    element.removeAttribute("aria-busy");
  };
  element.reload();
  return element;
}

export function failure(error, retry) {
  // With no status it is a fault of the page, and belongs in the browser's console too.
  if (error.status === undefined) console.error(error);
  const again = retry && h("button", { type: "button", onclick: retry }, t("Try again", "重试"));
  return h("div.failure", { role: "alert" }, h("p", error.message), again);
}

// A list with a button for its next page. `load` takes a page's `next`, and gives `{ items, next }`.
export function pagedList(first, load, draw) {
  const shown = list(first.items.map(draw));
  const trouble = h("div");
  let { next } = first;
  let isLoading = false;
  const more = h("button.more", { onclick: extend, hidden: next == null }, t("Show more", "显示更多"));
  async function extend() {
    if (isLoading) return;
    isLoading = true;
    try {
      const page = await load(next);
      const added = page.items.map((item) => h("li", { tabindex: -1 }, draw(item)));
      shown.append(...added);
      added[0]?.focus({ preventScroll: true });
      more.hidden = (next = page.next) == null;
      fill(trouble);
    } catch (error) {
      fill(trouble, failure(error));
    }
    isLoading = false;
  }
  return [shown, trouble, more];
}

// The same, for a list of the API.
export async function apiList(api, path, parameters, draw, none) {
  const load = (after) => api.get(path, { ...parameters, after, limit: 30 });
  const first = await load();
  return first.items.length ? pagedList(first, load, draw) : none;
}
