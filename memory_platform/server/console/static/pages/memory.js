import { h } from "../dom.js";
import { decimal, moment, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { forgetButton } from "../parts/forget.js";
import { actions, auditorsOnly, badge, columns, empty, heading, list, meta, section } from "../parts/layout.js";
import { excerpt, memoryItem, seqLink, speakerOf } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { within } from "../place.js";
import { isAuditor } from "../session.js";
import { eventName, term } from "../terms.js";

export default async function memory({ api, item }) {
  const { memory: found, is_later: isLater } = await api.view(`memories/${item}`);
  const title = heading(t(`Event ${item}`, `事件 ${item}`));
  if (isLater) return [title, notYet(t("It had not happened by that day.", "到那天它还没有发生。"))];
  const gone = t("This event is no memory, or it has been erased or retracted.", "这个事件不是记忆，或已被抹除、撤回。");
  return [
    title,
    found ? card(api, found) : empty(gone),
    columns(
      found?.kind === "message" && !found.generated && section(t("Along its edges", "沿连边联想"), null, region(() => associations(api, item))),
      section(t("Where it came from", "来龙去脉"), null, isAuditor() ? region(() => causes(api, item)) : auditorsOnly()),
    ),
  ];
}

function card(api, found) {
  const scene = found.kind === "scene" ? found.id : found.scene;
  return h(
    "div.card",
    meta(badge(term(found.kind)), found.left_alone && badge(t("left alone", "不再提起")), found.kind === "message" && speakerOf(found), moment(found.at), found.conversation && t("conversation: ", "对话：") + found.conversation),
    h("p.text.quote", found.text),
    actions(
      found.kind === "fact" && found.id && h("a.button", { href: within(`fact/${found.id}`) }, t("Its history", "它的来历")),
      scene && !found.left_alone && h("a.button", { href: within(`scene/${scene}`, { seq: found.seq }) }, t("Open its scene", "打开所在场景")),
      found.generated && isAuditor() && h("a.button", { href: within(`explain/${found.seq}`) }, t("Why this reply?", "为什么这样回复？")),
      forgetButton(api, { seqs: [found.seq] }),
    ),
  );
}

async function associations(api, seq) {
  const reached = await api.view(`associations/${seq}`);
  if (!reached.length) return empty(t("No edge leads from it.", "它没有连边。"));
  return list(reached.map((each) => memoryItem(each, `${t("activation", "激活度")} ${decimal(each.score)}`)));
}

async function causes(api, seq) {
  const earlier = await api.view(`why/${seq}`);
  if (!earlier.length) return empty(t("No earlier event led to it.", "没有更早的事件引出它。"));
  const step = (cause) =>
    h(
      "div.cause",
      { style: { "--depth": Math.min(cause.depth - 1, 5) } },
      meta(h("strong", term(cause.how)), badge(cause.type.includes(".") ? eventName(cause.type) : term(cause.type)), cause.role, seqLink(cause.seq)),
      cause.text && h("p.text", excerpt(cause.text)),
    );
  return list(earlier.map(step));
}
