// Why a reply came out as it did.

import { h } from "../dom.js";
import { decimal, number, t } from "../language.js";
import { term } from "../terms.js";
import { badge, definitions, disclosure, list, meta, notes } from "./layout.js";
import { faultBadges, memoryItem, withFaults } from "./memory.js";

const part = (title, ...content) => h("section", h("h2", title), content);
const nothing = (text) => h("p.small", text);

export async function explanation(api, seq) {
  const told = await api.get(`explain/${seq}`);
  const seqs = told.attention?.vetoed ?? [];
  const vetoed = seqs.length ? await api.view("memories", { seq: seqs }) : [];
  const gone = [...told.erased, ...told.retracted].map((each) => `#${each}`).join(", ");
  const content = h(
    "div.explanation",
    notes(gone ? [t("Erased or retracted since: ", "此后被抹除或撤回：") + gone] : []),
    h("div.columns", part(t("Intent card", "意图卡"), card(told.attention)), part(t("Checks", "检查"), checks(told))),
    h(
      "div.columns",
      part(t("Memories kept", "采用的记忆"), kept(told)),
      h("div", part(t("Memories vetoed", "否决的记忆"), refused(seqs, vetoed)), part(t("Context", "上下文"), segments(told.segments))),
    ),
    disclosure(t("The exact prompt", "完整提示词"), h("pre", { tabindex: 0 }, told.prompt)),
    told.reasoning && disclosure(t("The model's reasoning", "模型的推理"), h("pre", { tabindex: 0 }, told.reasoning)),
    meta(told.model, told.tick != null && `${t("tick", "节拍")} ${number(told.tick)}`, told.net_phi != null && `${t("net Φ", "净 Φ")} ${decimal(told.net_phi)}`),
  );
  return { told, content };
}

function card(attention) {
  if (!attention) return nothing(t("Emotion took no part in this turn.", "情绪没有参与这一轮。"));
  const { card: intent, fragments } = attention;
  const monologue = Object.entries(attention.monologue);
  const unheard = fragments.filter((each) => !each.kept).map((each) => each.text);
  return [
    definitions(
      [t("Direction", "方向"), intent.direction],
      [t("Image", "意象"), intent.image],
      [t("Mode", "方式"), term(intent.mode)],
      [t("Valence, arousal", "效价、唤醒度"), `${decimal(intent.v)}, ${decimal(intent.a)}`],
      [t("Breadth", "广度"), decimal(intent.breadth)],
      [t("Openness", "开放度"), decimal(attention.openness)],
      [t("Origin", "来源"), attention.card_model ?? term(attention.card_origin)],
      [t("Filtered out", "被滤掉的片段"), unheard.join(" … ")],
    ),
    monologue.length && [h("h3", t("Monologue", "独白")), definitions(...monologue)],
    notes(attention.card_fault ? [attention.card_fault] : []),
  ];
}

function kept({ memories, attention }) {
  if (!memories.length) return nothing(t("No memory was recalled for it.", "这一轮没有用到记忆。"));
  const route = (seq) =>
    (attention?.by_edges.includes(seq) && badge(t("by an edge", "经由连边"))) ||
    (attention?.by_direction.includes(seq) && badge(t("by the card", "经由意图卡")));
  return list(memories.map((each) => memoryItem(each, route(each.seq), `${t("score", "得分")} ${decimal(each.score)}`)));
}

function refused(seqs, memories) {
  if (!seqs.length) return nothing(t("None was vetoed.", "没有记忆被否决。"));
  const draw = (seq, memory) => (memory ? memoryItem(memory) : meta(`#${seq}`, t("no longer a memory", "已不在记忆中")));
  return h("div.vetoed", list(seqs.map((seq) => draw(seq, memories.find((each) => each.seq === seq)))));
}

function segments(all) {
  const used = all.filter((each) => each.chars);
  const most = Math.max(...used.map((each) => each.chars));
  const row = ({ name, priority, chars, kept_chars: keptChars }) => [
    h("dt", h("span.priority", term(priority)), " ", term(name)),
    h(
      "dd",
      h("span.bar.part", { style: { "--share": keptChars / most, "--whole": chars / most } }),
      keptChars < chars ? `${number(keptChars)} / ${number(chars)}` : number(chars),
    ),
  ];
  return [h("dl.bars", used.map(row)), nothing(t("Characters kept; a pale part was cut to fit. P2 is cut first, and P0 last.", "保留的字符数，浅色部分因预算被裁掉。P2 最先裁，P0 最后。"))];
}

// The server's words are English. These are the usual ones, and a reply's faults are marked below them.
function detailOf({ name, passed, detail }, drafts) {
  const reply = drafts.find((each) => each.is_reply);
  if (name === "identity" && passed !== null && reply) return `${t("Score", "得分")} ${decimal(reply.score)}`;
  if (name === "prompt hash" && passed) return t(detail, "这正是当时发出的提示词。");
  if (name === "complete") return t(detail, passed ? "模型自行结束了回复。" : "回复被长度上限或过滤器截断了。");
  return detail;
}

function checks({ checks: made, drafts }) {
  const verdict = ({ passed }) =>
    passed === null ? badge(t("not made", "未检查")) : passed ? badge(t("passed", "通过"), "good") : badge(t("failed", "未通过"), "bad");
  const draft = (each) => [
    meta(each.is_reply ? t("The reply", "最终回复") : t("Rejected draft", "被退回的草稿"), faultBadges(each.faults)),
    withFaults(each),
  ];
  return list([
    ...made.map((check) => [meta(verdict(check), h("strong", term(check.name))), h("p.text.small", detailOf(check, drafts))]),
    ...drafts.filter((each) => each.faults.length).map(draft),
  ]);
}
