import { h } from "../dom.js";
import { clock, counted, day, t } from "../language.js";
import { forgetButton } from "../parts/forget.js";
import { actions, badge, heading, meta } from "../parts/layout.js";
import { seqLink, speakerOf } from "../parts/memory.js";
import { within } from "../place.js";

export default async function scene({ api, item, parameters }) {
  const shown = await api.get(`scenes/${encodeURIComponent(item)}`);
  const spans = shown.ring ? await api.view("scenes", { ring: shown.ring }) : [];
  const place = spans.findIndex((span) => span.number === shown.number);
  const step = (span, label) => span && h("a.button", { href: within(`scene/${span.number}`) }, label);
  const trail = [
    h("a", { href: within("life") }, t("Life", "生平")),
    shown.ring && [" / ", h("a", { href: within(`life/${shown.ring}`) }, t(`Ring ${shown.ring}`, `第 ${shown.ring} 圈`))],
  ];
  const lead = [day(shown.started_at), counted(shown.messages.length, "message", "条消息")].join(" · ");
  const line = (message) =>
    h(
      `li.${message.role}.${String(message.seq) === parameters.seq ? "wanted" : ""}`,
      h("p.speaker", speakerOf(message)),
      h("p.text", message.text),
      meta(message.hearsay && badge(t("hearsay", "传闻"), "warn"), clock(message.at), seqLink(message.seq), forgetButton(api, { seqs: [message.seq] })),
    );
  return [
    heading(t(`Scene ${shown.number}`, `场景 ${shown.number}`), lead, trail),
    shown.summary && h("div.card", meta(t("Summary", "摘要"), shown.model ?? t("extracted", "摘录")), h("p.text", shown.summary)),
    h("ol.script", shown.messages.map(line)),
    actions(
      step(spans[place - 1], t("← Earlier scene", "← 上一个场景")),
      step(spans[place + 1], t("Later scene →", "下一个场景 →")),
      h("a.button", { href: within("chat", { conversation: shown.conversation }) }, t("The whole conversation", "完整对话")),
    ),
  ];
}
