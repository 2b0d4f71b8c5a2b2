// Saving a file. A plain link would carry no token.

import { h } from "../dom.js";

const KEPT_MS = 60_000;

export function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}
