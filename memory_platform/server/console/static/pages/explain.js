import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { moment, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { explanation } from "../parts/explanation.js";
import { auditorsOnly, heading, meta } from "../parts/layout.js";
import { seqLink } from "../parts/memory.js";
import { isAuditor } from "../session.js";

export default async function explain({ api, persona, item }) {
  const title = t("Why it said that", "它为什么这样说");
  if (!isAuditor()) return [heading(title), auditorsOnly()];
  if (asOf() && (await api.view(`memories/${item}`)).is_later) return [heading(title), notYet(t("It had not been said by that day.", "到那天这句话还没有说过。"))];
  const { told, content } = await explanation(api, item);
  const unanswered = t("(No reply came of this draft.)", "（这份草稿没有成为回复。）");
  return [
    heading(title, moment(told.at)),
    h(
      "div.thread",
      h("article.said.user", meta(seqLink(told.message_seq)), h("p.text", told.message)),
      h("article.said.assistant", meta(h("strong", persona.name), seqLink(told.seq)), h("p.text", told.reply ?? unanswered)),
    ),
    content,
  ];
}
