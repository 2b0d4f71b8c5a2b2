// A part of a page that loads, fails and is redrawn by itself.

import { fill, h, keepingFocus } from "../dom.js";
import { t } from "../language.js";
import { place, remember } from "../place.js";
import { notePages, pagesShown } from "../scrolling.js";
import { list } from "./layout.js";

const TYPING_MS = 200;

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

export function failure(error, retry, label = t("Try again", "重试")) {
  // With no status it is a fault of the page, and belongs in the browser's console too.
  if (error.status === undefined) console.error(error);
  const again = retry && h("button", { type: "button", onclick: retry }, label);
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

// The same, for a list that `read` gets from the server. A reader who comes back finds as many pages as they left.
export async function apiList(read, path, parameters, draw, none) {
  const name = JSON.stringify([path, parameters]);
  const load = (after) => read(path, { ...parameters, after, limit: 30 });
  const first = await load();
  for (let page = 1; page < pagesShown(name) && first.next != null; page++) {
    const { items, next } = await load(first.next);
    Object.assign(first, { items: [...first.items, ...items], next });
  }
  const more = (after) => load(after).then((page) => (notePages(name, pagesShown(name) + 1), page));
  return first.items.length ? pagedList(first, more, draw) : none;
}

// A field that narrows a region as it is typed in. What it holds is the address's parameter of that name.
export function findBox(name, label, found) {
  let typing;
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (!target.isConnected) return;
      remember({ [name]: target.value, after: null }, { replace: true });
      found.reload();
    }, TYPING_MS);
  }
  return h("input.find", { id: "find", type: "search", value: place().parameters[name], "aria-label": label, placeholder: label, oninput });
}
