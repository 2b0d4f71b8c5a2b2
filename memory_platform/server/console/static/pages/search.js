import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { counted, decimal, t } from "../language.js";
import { bars } from "../parts/charts.js";
import { forgetButton } from "../parts/forget.js";
import { choices, empty, heading, list, notes } from "../parts/layout.js";
import { memoryItem } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { place, remember } from "../place.js";
import { term } from "../terms.js";

const HITS = 20;
const KINDS = ["message", "fact", "scene", "thought"];

export default function search({ api, parameters }) {
  const hits = region(() => found(api, place().parameters));
  // The server loads a long life while the question is being typed.
  if (!parameters.q) api.get("recall", { query: "hello", k: 1 }).catch(() => {});
  function onsubmit(event) {
    event.preventDefault();
    remember({ deep: null, ...Object.fromEntries(new FormData(event.target)) });
    hits.reload();
  }
  const label = t("Ask in your own words", "用你自己的话提问");
  const kinds = [["", t("any kind", "所有类型")], ...KINDS.map((kind) => [kind, term(kind)])];
  const form = h(
    "form.search",
    { role: "search", onsubmit },
    h("input", { id: "query", name: "q", type: "search", value: parameters.q, "aria-label": label, placeholder: label }),
    choices({ name: "kind", "aria-label": t("Kind", "类型") }, kinds, parameters.kind),
    h("label", h("input", { type: "checkbox", name: "deep", checked: Boolean(parameters.deep) }), " ", t("Deep", "深度")),
    h("button.primary", t("Search", "搜索")),
  );
  return [heading(t("Search", "搜索"), t("What it recalls for a question, and why each memory ranks where it does.", "它会想起什么，以及每条记忆为何排在这个位置。")), form, hits];
}

async function found(api, { q, kind, deep }) {
  if (!q?.trim()) return empty(t("Search by words, meaning, speaker or time, in English or Chinese.", "可按词语、语义、说话人或时间搜索，中英文皆可。"));
  const { memories, notes: remarks } = await api.get("recall", { query: q, k: HITS, kind: KINDS.includes(kind) && kind, deep: Boolean(deep), as_of: asOf() });
  if (!memories.length) return [notes(remarks), empty(t("Nothing that it remembers is related.", "没有相关的记忆。"))];
  const most = Math.max(...memories.flatMap((each) => Object.values(each.why).map(Math.abs)));
  const hit = (memory) => {
    const parts = Object.entries(memory.why).filter(([, value]) => Math.abs(value) >= 0.005).sort((a, b) => b[1] - a[1]);
    return h(
      "div.hit",
      h("p.score", { title: t("Score", "得分") }, decimal(memory.score)),
      h("div", memoryItem(memory), !memory.background && forgetButton(api, { seqs: [memory.seq] })),
      bars(parts.map(([name, value]) => [term(name), value]), most),
    );
  };
  return [notes(remarks), h("p.small", { role: "status" }, counted(memories.length, "hit", "条结果")), list(memories.map(hit))];
}
