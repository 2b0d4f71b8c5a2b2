import { asOf, dayNumber } from "../calendar.js";
import { h } from "../dom.js";
import { counted, period, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { chapter } from "../parts/chapter.js";
import { badge, commandFor, disclosure, empty, heading, meta, notes } from "../parts/layout.js";
import { tree } from "../parts/tree.js";
import { within } from "../place.js";

const reasons = () => ({
  first: t("the first scene", "最初的场景"),
  history: t("imported history", "导入的历史"),
  life: t("a change of life", "人生的转折"),
  topic: t("a change of topic", "话题改变"),
  mood: t("a change of mood", "心境改变"),
  full: t("a full chapter", "章节已满"),
  silence: t("a long silence", "久未联系"),
  axiom: t("a new axiom", "新的公理"),
  anchor: t("a new anchor", "新的锚点"),
  admin: t("an admin", "管理员"),
});

export default async function life({ api, persona, item }) {
  const chosen = Number(item) || null;
  // Reading the rings summarises what is new, so their sizes are asked for afterwards.
  const page = await api.get("rings", { as_of: asOf() });
  const [growth, topics] = await Promise.all([api.view("growth"), chosen && api.view(`topics/${chosen}`)]);
  // What has messages is what counts. A ring has no line until one of its scenes has ended.
  const unnamed = { stage: t("Under way", "进行中"), provisional: true };
  const rings = growth.map((size) => ({ ...(page.rings.find((ring) => ring.number === size.ring) ?? unnamed), ...size, number: size.ring }));
  const href = (number) => within(number === chosen ? "life" : `life/${number}`);
  const disc = h("div.disc", tree(rings, { share: shareLived(persona), chosen, href }));
  const total = (name) => rings.reduce((sum, ring) => sum + ring[name], 0);
  const lead = [counted(rings.length, "ring", "圈年轮"), ...sizes({ scenes: total("scenes"), messages: total("messages") })];
  const key = h("p.small", t("Each ring is a stage, the oldest at the centre. More messages make it wider.", "每一圈是一个阶段，最早的在中心。消息越多，年轮越宽。"));
  const light = { onpointerover: lightUp, onfocusin: lightUp, onpointerleave: lightUp };
  const story = h("div", notes(page.notes), chosen ? opened(rings, chosen, topics) : allRings(persona, rings, page.page));
  return [heading(t("Life", "生平"), rings.length && lead.join(" · ")), h("div.life", light, h("div.stem", disc, rings.length && key), story)];
}

// On an earlier day the tree is smaller.
function shareLived({ first_day: first, last_day: last }) {
  if (!asOf() || !first) return 1;
  const [lived, whole] = [asOf(), last].map((each) => dayNumber(each) - dayNumber(first) + 1);
  return Math.min(1, Math.max(0.2, Math.sqrt(Math.max(0, lived) / whole)));
}

// A ring and its entry in the list light up together.
function lightUp({ target, currentTarget }) {
  const number = target.closest("[data-ring]")?.dataset.ring;
  for (const each of currentTarget.querySelectorAll("[data-ring]")) each.classList.toggle("lit", each.dataset.ring === number);
}

const sizes = (size) => [counted(size.scenes, "scene", "个场景"), counted(size.messages, "message", "条消息")];

// A ring that is named after a fact has that as its first change too.
function beyondTheTitle({ stage, change = "" }) {
  const repeated = [`${stage}.`, `${stage}。`].find((each) => change.startsWith(each));
  return change.slice(repeated?.length).trim();
}

const ringLine = (ring, title) => [
  meta(period(ring.started_at, ring.ended_at), sizes(ring), ring.provisional && badge(t("still growing", "仍在生长"), "good"), ring.outdated && badge(t("outdated", "已过时"), "warn")),
  title,
  ring.motto && h("p.motto", `“${ring.motto}”`),
  h("p.text.change", beyondTheTitle(ring)),
];

function allRings(persona, rings, page) {
  if (!rings.length && asOf()) return notYet(t("Nothing had been said by that day.", "到那天为止还没有任何对话。"));
  if (!rings.length) {
    const text = t("No rings yet. The first forms once a conversation has been quiet for a while.", "还没有年轮。一段对话安静下来之后，第一圈就会长出来。");
    return empty(text, commandFor(persona, "import FILE"));
  }
  const entry = (ring) => {
    const title = h("h2", h("a.cover", { href: within(`life/${ring.number}`) }, ring.stage));
    return h("li", { "data-ring": ring.number }, h("span.numeral", String(ring.number)), h("div", ringLine(ring, title)));
  };
  return [
    h("ol.rings", { reversed: true }, rings.toReversed().map(entry)),
    disclosure(t("The page, as the model gets it", "模型读到的那一页"), h("pre", { tabindex: 0 }, page)),
  ];
}

function opened(rings, number, topics) {
  const place = rings.findIndex((each) => each.number === number);
  const step = (ring, label) => ring && h("a", { href: within(`life/${ring.number}`) }, label);
  const back = h("a", { href: within("life") }, t("← All rings", "← 全部年轮"));
  const gone = t("There is no such ring, or nothing is left of it.", "没有这一圈年轮，或它已经空了。");
  if (place < 0) return [back, asOf() ? notYet(t("This ring had not begun by that day.", "到那天这一圈还没有开始。")) : empty(gone)];
  const ring = rings[place];
  return [
    h("p.steps-between.wanted", { "data-block": "start" }, back, step(rings[place - 1], t("Earlier", "上一圈")), step(rings[place + 1], t("Later", "下一圈"))),
    h("div.opened", ringLine(ring, h("h2", `${ring.number}. ${ring.stage}`)), ring.reason && meta(t("Opened by: ", "开启原因：") + (reasons()[ring.reason] ?? ring.reason))),
    chapter(topics),
  ];
}
