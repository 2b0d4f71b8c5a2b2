import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { decimal, moment, number, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { bars } from "../parts/charts.js";
import { badge, empty, figures, heading, list, meta, notes, section } from "../parts/layout.js";
import { excerpt, seqLink } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { isAuditor } from "../session.js";
import { term } from "../terms.js";

const EVERY_MS = 2000;
const ITEMS = 30;

export default function engine({ api, signal }) {
  let isOff = false;
  const field = region(async () => {
    if (asOf()) return notYet(t("The field is kept only as it is now.", "场只保留现在的状态。"));
    isOff = false;
    const state = await api.get("state").catch((error) => {
      isOff = error.status === 409;
      throw error;
    });
    return fieldOf(state);
  });
  const stream = region(async () => streamOf(...(await Promise.all([api.view("thoughts", { last: ITEMS }), isAuditor() && !asOf() && api.view("driver")]))));
  const live = h("input", { id: "live", type: "checkbox", checked: !asOf() });
  const timer = setInterval(() => {
    if (!live.checked || document.hidden) return;
    for (const each of isOff ? [stream] : [field, stream]) if (!isInUse(each)) each.reload();
  }, EVERY_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [
    heading(t("Engine", "引擎"), t("The state that ticks on between conversations, and the stream of what it attends to.", "在对话之间持续演化的状态，以及它所关注的思绪流。")),
    !asOf() && h("p", h("label", live, " ", t("Keep up to date", "实时更新"))),
    h("div.columns.live", section(t("The field", "场"), null, field), section(t("Thought stream", "思绪流"), null, stream)),
  ];
}

// Redrawing would take the focus or the selection from the reader.
const isInUse = (element) =>
  element.ariaBusy || element.contains(document.activeElement) || (!getSelection().isCollapsed && getSelection().containsNode(element, true));

function fieldOf(state) {
  const step = (each) => h("li", h("span.text", excerpt(each.text)), " ", each.kind === "anchor" ? badge(term("anchor")) : seqLink(each.seq));
  const patch = (each) => [h("p.text", h("del", each.said)), h("p.text", each.holds)];
  const stopped = t("No engine is running, so the field moves only when it is told something. Start one with ", "没有引擎在运行，场只在收到输入时变化。启动命令：");
  return [
    state.pace === "stopped" ? h("p.note", stopped, h("code", "memory-platform up")) : notes(state.notes),
    figures(
      [t("Tick", "节拍"), number(state.tick), state.at_rest ? t("at rest", "已静止") : t("pace: ", "节奏：") + term(state.pace)],
      [t("Net Φ", "净 Φ"), decimal(state.net_phi, 3), t(`version ${state.phi_version}`, `版本 ${state.phi_version}`)],
      [t("Variance", "方差"), decimal(state.variance, 3), t(`${state.dimensions} dimensions`, `${state.dimensions} 维`)],
    ),
    h("blockquote", h("p.text.quote", state.feeling), h("p.small", t("Made from the figures by a template, for the prompt.", "由模板根据数值生成，写入提示词。"))),
    h("h3", t("Components of Φ", "Φ 的分量")),
    bars(Object.entries(state.components).map(([name, value]) => [term(name), value]), 1),
    h("p.small", t("Each is net of a shuffled field. Φ measures structure, and is no evidence of consciousness.", "各项均已减去随机打乱后的基线。Φ 只衡量结构，不是意识的证据。")),
    h("h3", t("Reasoning chain", "推理链")),
    state.chain.length ? h("ol.steps", state.chain.map(step)) : empty(t("The field has passed no memory yet.", "场还没有经过任何记忆。")),
    state.patches.length && [h("h3", t("Self patches", "自我修正")), list(state.patches.map(patch))],
  ];
}

function streamOf(items, driver) {
  const item = (each) => [
    h("p.text", excerpt(each.text)),
    meta(
      h("span.bar.inline", { style: { "--share": each.attention / 10 } }),
      `${term("attention")} ${decimal(each.attention, 1)}`,
      badge(term(each.type), each.role ? "good" : ""),
      each.role,
      each.settled && t("settled", "已沉淀"),
      moment(each.at),
      seqLink(each.seq),
    ),
  ];
  return [
    driver &&
      figures(
        ["K", decimal(driver.k, 1), driver.asleep ? t("no role can fire", "没有角色能触发") : t("added to each threshold", "叠加到各阈值上")],
        [t("Roles awake", "活跃角色"), number(driver.awake_roles.length)],
        [t("Calls today", "今日调用"), number(driver.calls_today), t(`of ${driver.daily_budget}`, `上限 ${driver.daily_budget}`)],
      ),
    items.length ? list(items.toReversed().map(item)) : empty(t("The stream is empty. It fills as the persona is told things.", "思绪流还是空的。人格听到的事情会出现在这里。")),
  ];
}
