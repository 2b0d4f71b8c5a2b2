import { h } from "../dom.js";
import { counted, moment, t } from "../language.js";
import { empty, heading, meta } from "../parts/layout.js";
import { apiList, findBox, region } from "../parts/region.js";
import { place, within } from "../place.js";

export default function conversations({ api }) {
  const item = ({ name, messages, ended_at: endedAt, speaker, opening }) => [
    h("p.text", h("a", { href: within("chat", { conversation: name }) }, name)),
    opening && h("p.text.opening", opening),
    meta(speaker, counted(messages, "message", "条消息"), moment(endedAt)),
  ];
  const none = () => empty(t("There is no such conversation.", "没有符合条件的对话。"));
  const found = region(() => apiList(api.view, "conversations", { search: place().parameters.search }, item, none()));
  return [
    heading(t("Conversations", "全部对话"), t("The latest first.", "最近的在前。"), h("a", { href: within("chat") }, t("Chat", "对话"))),
    findBox("search", t("Find a conversation by name", "按名字查找对话"), found),
    found,
  ];
}
