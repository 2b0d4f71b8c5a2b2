// The pieces that pages are laid out with.

import { h } from "../dom.js";
import { t } from "../language.js";

export const heading = (title, lead, above) =>
  h("div.heading", above && h("p.above", above), h("h1", { tabindex: -1 }, title), lead && h("p.lead", lead));

export const section = (title, lead, ...content) =>
  h("section", h("h2", title), lead && h("p.lead", lead), content);

export const columns = (...content) => h("div.columns", content);

export const empty = (text, command) => h("div.empty", h("p", text), command && h("code", command));

export const notes = (texts) => texts.map((text) => h("p.note", text));

// The tone is good, warn or bad. The words always say as much as the colour.
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

export const meta = (...items) => h("p.meta", items.flat().filter(Boolean).map((item) => h("span", item)));

export const actions = (...buttons) => buttons.flat().some(Boolean) && h("div.actions", buttons);

export const list = (items) => h("ul.items", items.map((content) => h("li", content)));

export const figures = (...entries) =>
  h(
    "dl.figures",
    entries.map(([label, value, hint]) => h("div", h("dt", label), h("dd", value), hint && h("dd.small", hint))),
  );

export const definitions = (...entries) =>
  h("dl.definitions", entries.map(([label, value]) => value && [h("dt", label), h("dd", value)]));

export const disclosure = (summary, ...content) => h("details", h("summary", summary), content);

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("span.small", hint));

export const choices = (attributes, options, chosen) =>
  h("select", attributes, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

// On a narrow screen each row becomes a block, and its cells show their labels.
export function table(labels, rows) {
  const cells = (row) => row.map((cell, place) => h("td", { "data-label": place ? labels[place] : null }, cell));
  const head = h("thead", h("tr", labels.map((label) => h("th", { scope: "col" }, label))));
  return h("table", head, h("tbody", rows.map((row) => h("tr", cells(row)))));
}

export const auditorsOnly = () =>
  empty(t("Only admins and auditors can see this.", "仅管理员和审计员可见。"), "memory-platform console --read-only");

// A command to be pasted into a shell, so a name must not be able to end it.
export function commandFor(persona, words) {
  const name = /^[\p{L}\p{N}_.@/:-]+$/u.test(persona.name) ? persona.name : `'${persona.name.replaceAll("'", "'\\''")}'`;
  return `memory-platform ${words} -p ${name}`;
}
