// Where the reader is. It is all in the URL's fragment: #/p/PERSONA/PAGE/ITEM?as_of=…

import { query } from "./api.js";

export function place() {
  const [path, ...search] = location.hash.slice(1).split("?");
  const parts = path.split("/").filter(Boolean).map(decoded);
  const [persona, page = "life", item] = parts[0] === "p" ? parts.slice(1) : [null, parts[0] ?? "personas"];
  return { path, persona, page, item, parameters: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

export const link = (persona, path, parameters) => `#/p/${encodeURIComponent(persona)}/${path}${query(parameters)}`;

// A link within the present persona, which stays at the chosen date.
export function within(path, parameters) {
  const here = place();
  return link(here.persona, path, { as_of: here.parameters.as_of, ...parameters });
}

export function withParameters(changes) {
  const { path, parameters } = place();
  return `#${path || "/"}${query({ ...parameters, ...changes })}`;
}

// For a page that redraws its own parts.
export function remember(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", withParameters(changes));
  dispatchEvent(new Event("moved"));
}

export const go = (href, { replace = false } = {}) => location[replace ? "replace" : "assign"](href);

// With `keepsTyping`, what is in the page's fields is carried over.
export const redraw = (detail) => dispatchEvent(new CustomEvent("redraw", { detail }));

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
