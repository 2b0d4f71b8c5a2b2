import { h } from "../dom.js";
import { clock, counted, day, period, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { forgetButton } from "../parts/forget.js";
import { actions, badge, empty, heading, meta } from "../parts/layout.js";
import { seqLink, speakerOf } from "../parts/memory.js";
import { within } from "../place.js";

export default async function scene({ api, item, parameters }) {
  const shown = await api.view(`scenes/${item}`);
  const { messages } = shown;
  const step = (number, label) => number && h("a.button", { href: within(`scene/${number}`) }, label);
  const trail = [
    h("a", { href: within("life") }, t("Life", "生平")),
    messages.length && shown.ring && [" / ", h("a", { href: within(`life/${shown.ring}`) }, t(`Ring ${shown.ring}`, `第 ${shown.ring} 圈`))],
  ];
  const lead = messages.length && [period(messages[0].at, messages.at(-1).at), counted(messages.length, "message", "条消息")].join(" · ");
  const line = (message) =>
    h(
      `li.${message.role}.${String(message.seq) === parameters.seq ? "wanted" : ""}`,
      h("p.speaker", speakerOf(message)),
      h("p.text", message.text),
      meta(
        message.hearsay && badge(t("hearsay", "传闻"), "warn"),
        day(message.at) !== day(messages[0].at) && day(message.at),
        clock(message.at),
        seqLink(message.seq),
        forgetButton(api, { seqs: [message.seq] }),
      ),
    );
  const later = messages.length ? t("It goes on after that day.", "它在那天之后还在继续。") : t("This scene had not begun by that day.", "到那天这个场景还没有开始。");
  const gone = t("Nothing is left of this scene. Its messages were erased, retracted or left alone.", "这个场景已经空了。其中的消息已被抹除、撤回或不再提起。");
  return [
    heading(t(`Scene ${shown.number}`, `场景 ${shown.number}`), lead, trail),
    shown.summary && h("div.card", meta(t("Summary", "摘要"), shown.model ? t(`written by ${shown.model}`, `由 ${shown.model} 撰写`) : t("quoted from its messages", "摘自原话")), h("p.text", shown.summary)),
    messages.length && h("ol.script", messages.map(line)),
    shown.goes_on ? notYet(later) : !messages.length && empty(gone),
    actions(
      step(shown.earlier, t("← Earlier scene", "← 上一个场景")),
      step(shown.later, t("Later scene →", "下一个场景 →")),
      messages.length && h("a.button", { href: within("chat", { conversation: messages[0].conversation }) }, t("The whole conversation", "完整对话")),
    ),
  ];
}
