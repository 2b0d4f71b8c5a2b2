import { fill, h } from "../dom.js";
import { counted, period, t } from "../language.js";
import { asOf, asOfSlider } from "../parts/as-of.js";
import { chapter } from "../parts/chapter.js";
import { badge, commandFor, disclosure, empty, heading, meta, notes } from "../parts/layout.js";
import { region } from "../parts/region.js";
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

export default async function life({ api, persona, item, signal }) {
  const chosen = Number(item) || null;
  // Reading the rings summarises what is new, so their sizes are asked for afterwards.
  let page = await api.get("rings", { as_of: asOf() });
  let isFresh = true;
  const growth = await api.view("growth");
  const disc = h("div.disc");

  function drawTree(date) {
    const nameOf = (number) => `${number}. ${page.rings.find((ring) => ring.number === number)?.stage ?? ""}`;
    const href = (number) => within(number === chosen ? "life" : `life/${number}`);
    fill(disc, tree(growth, { date, chosen, isOpen: page.rings.at(-1)?.provisional, href, nameOf }));
  }

  const story = region(async () => {
    const read = isFresh ? page : await api.get("rings", { as_of: asOf() });
    [page, isFresh] = [read, false];
    drawTree(asOf());
    const sizeOf = (ring) => !asOf() && growth.find((each) => each.ring === ring.number);
    return [notes(read.notes), await (chosen ? opened(api, read, chosen, sizeOf) : allRings(persona, read, sizeOf))];
  });

  const total = (name) => growth.reduce((sum, ring) => sum + ring[name], 0);
  const lead = [counted(growth.length, "ring", "圈年轮"), sizes({ scenes: total("scenes"), messages: total("messages") })];
  const slider = asOfSlider({ growth, signal, onMove: drawTree, onChange: story.reload });
  const key = h("p.small", t("Each ring is a stage, the oldest at the centre. More messages make it wider.", "每一圈是一个阶段，最早的在中心。消息越多，年轮越宽。"));
  const light = { onpointerover: lightUp, onfocusin: lightUp, onpointerleave: lightUp };
  return [
    heading(t("Life", "生平"), growth.length && lead.flat().join(" · ")),
    h("div.life", light, h("div.stem", disc, slider, growth.length && key), story),
  ];
}

// A ring and its entry in the list light up together.
function lightUp({ target, currentTarget }) {
  const number = target.closest("[data-ring]")?.dataset.ring;
  for (const each of currentTarget.querySelectorAll("[data-ring]")) each.classList.toggle("lit", each.dataset.ring === number);
}

const sizes = (size) => (size ? [counted(size.scenes, "scene", "个场景"), counted(size.messages, "message", "条消息")] : []);

const ringLine = (ring, size, title) => [
  meta(period(ring.started_at, ring.ended_at), sizes(size), ring.provisional && badge(t("still growing", "仍在生长"), "good")),
  title,
  ring.motto && h("p.motto", `“${ring.motto}”`),
  h("p.text.change", ring.change),
];

function allRings(persona, { rings, page }, sizeOf) {
  if (!rings.length && asOf()) return empty(t("No scene had ended by that day.", "到那天为止还没有结束的场景。"));
  if (!rings.length) {
    const text = t("No rings yet. The first forms once a conversation has been quiet for a while.", "还没有年轮。一段对话安静下来之后，第一圈就会长出来。");
    return empty(text, commandFor(persona, "import FILE"));
  }
  const entry = (ring) => {
    const title = h("h2", h("a.cover", { href: within(`life/${ring.number}`) }, ring.stage));
    return h("li", { "data-ring": ring.number }, h("span.numeral", String(ring.number)), h("div", ringLine(ring, sizeOf(ring), title)));
  };
  return [
    h("ol.rings", { reversed: true }, rings.toReversed().map(entry)),
    disclosure(t("The page, as the model gets it", "模型读到的那一页"), h("pre", { tabindex: 0 }, page)),
  ];
}

async function opened(api, { rings }, number, sizeOf) {
  const place = rings.findIndex((each) => each.number === number);
  const step = (ring, label) => ring && h("a", { href: within(`life/${ring.number}`) }, label);
  const back = h("a", { href: within("life") }, t("← All rings", "← 全部年轮"));
  if (place < 0) return [back, empty(asOf() ? t("This ring had not begun by that day.", "到那天这一圈还没有开始。") : t("There is no such ring.", "没有这一圈年轮。"))];
  const ring = rings[place];
  return [
    h("p.steps-between", back, step(rings[place - 1], t("Earlier", "上一圈")), step(rings[place + 1], t("Later", "下一圈"))),
    h("div.opened", ringLine(ring, sizeOf(ring), h("h2", `${ring.number}. ${ring.stage}`)), meta(t("Opened by: ", "开启原因：") + (reasons()[ring.reason] ?? ring.reason))),
    await chapter(api, number),
  ];
}
