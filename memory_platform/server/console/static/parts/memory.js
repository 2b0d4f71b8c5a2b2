// One memory in a list.

import { h } from "../dom.js";
import { day, t } from "../language.js";
import { link, within } from "../place.js";
import { term } from "../terms.js";
import { badge, meta } from "./layout.js";

const MOST_CHARS = 600;

export const speakerOf = (memory) => memory.speaker ?? term(memory.role ?? memory.kind);

// `persona` is needed on a page that is about several.
export const seqLink = (seq, persona) =>
  h("a", { href: persona ? link(persona, `memory/${seq}`) : within(`memory/${seq}`) }, `#${seq}`);

export const sourceLinks = (seqs, persona) =>
  seqs.length && h("span", t("from ", "来源 "), seqs.map((seq) => [seqLink(seq, persona), " "]));

const textOf = (memory) => excerpt(memory.text, memory.span);

// A parent's memory has a negative seq, and no page here.
export const memoryItem = (memory, ...labels) => [
  h("p.text", memory.seq > 0 ? h("a.bare", { href: within(`memory/${memory.seq}`) }, textOf(memory)) : textOf(memory)),
  meta(
    memory.kind !== "message" && badge(term(memory.kind)),
    memory.hearsay && badge(t("hearsay", "传闻"), "warn"),
    memory.background && badge(t("background", "背景")),
    memory.outdated && badge(t("outdated", "已过时"), "warn"),
    ...labels,
    (memory.speaker || memory.role) && speakerOf(memory),
    day(memory.at),
    memory.seq > 0 && seqLink(memory.seq),
  ),
];

// The server counts characters, and not UTF-16 units.
export function excerpt(text, span) {
  const characters = [...text];
  const [start, end] = span && span[1] - span[0] < characters.length ? span : [0, 0];
  const from = end > MOST_CHARS ? Math.max(0, start - MOST_CHARS / 4) : 0;
  const to = from + MOST_CHARS;
  const cut = (a, b) => characters.slice(a, Math.min(b, to)).join("");
  const passage = end && h("mark", cut(start, end));
  return [from && "…", cut(from, start), passage, cut(end, to), to < characters.length && "…"];
}

// A draft, with the parts that failed the check marked.
export function withFaults({ text, faults }) {
  const characters = [...text];
  const pieces = [];
  let done = 0;
  for (const { start, end } of faults.toSorted((a, b) => a.start - b.start)) {
    if (end <= done) continue;
    const from = Math.max(done, start);
    pieces.push(characters.slice(done, from).join(""), h("mark.fault", characters.slice(from, end).join("")));
    done = end;
  }
  return h("p.text", pieces, characters.slice(done).join(""));
}

export const faultBadges = (faults) => [...new Set(faults.map((each) => each.kind))].map((kind) => badge(term(kind), "bad"));
