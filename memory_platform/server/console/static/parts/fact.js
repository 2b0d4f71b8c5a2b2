// One fact in a list, and correcting it.

import { mayChange } from "../calendar.js";
import { h } from "../dom.js";
import { dateIn, day, period, t } from "../language.js";
import { go, place, within } from "../place.js";
import { term } from "../terms.js";
import { decide } from "./dialog.js";
import { forgetButton } from "./forget.js";
import { actions, badge, choices, field, meta } from "./layout.js";

const IMPORTANCES = ["vital", "major", "ordinary", "minor"];

const states = () => ({
  coming: badge(t("not yet", "尚未生效"), "warn"),
  outdated: badge(t("outdated", "已过时"), "warn"),
  ended: badge(t("ended", "已结束")),
  wrong: badge(t("corrected or retracted", "已更正或撤回"), "bad"),
});

export const factLink = (fact) => h("a.bare", { href: within(`fact/${fact.id}`) }, fact.text);

export function factMeta({ fact, state }, ...more) {
  const from = day(fact.valid_from);
  const open = state === "coming" ? t(`from ${from}`, `自${from}起`) : t(`since ${from}`, `自${from}起`);
  const held = fact.valid_to ? period(fact.valid_from, fact.valid_to) : open;
  const isOccasion = fact.happens_at && fact.valid_to && day(fact.happens_at) !== from;
  return meta(
    states()[state],
    fact.pinned && badge(t("pinned", "置顶"), "good"),
    fact.importance === "vital" && badge(term("vital"), "warn"),
    fact.sensitive && badge(t("sensitive", "敏感")),
    fact.subject,
    isOccasion && t("dated ", "日期：") + day(fact.happens_at),
    isOccasion ? t("valid ", "有效期：") + held : held,
    ...more,
  );
}

export const factActions = (api, { fact, state }, ...more) =>
  actions(
    mayChange() && state !== "wrong" && h("button.plain", { onclick: () => correct(api, fact) }, t("Correct…", "更正…")),
    ...more,
    forgetButton(api, { seqs: [fact.id] }),
  );

export function factItem(api, entry) {
  const history = h("a", { href: within(`fact/${entry.fact.id}`) }, t("History", "来历"));
  return h("div.row", h("div", h("p.text", factLink(entry.fact)), factMeta(entry, history)), factActions(api, entry));
}

function correct(api, fact) {
  const before = {
    text: fact.text,
    subject: fact.subject,
    valid_from: dateIn(fact.valid_from),
    valid_to: fact.valid_to ? dateIn(fact.valid_to) : "",
    importance: fact.importance ?? "",
  };
  const input = (name, type, required) => h("input", { name, type, required, value: before[name] });
  const importances = [...(fact.importance ? [] : [["", t("not rated", "未评定")]]), ...IMPORTANCES.map((each) => [each, term(each)])];
  decide({
    title: t("Correct this fact", "更正这条事实"),
    body: [
      field(t("Fact", "事实"), h("textarea", { name: "text", rows: 3, required: true }, fact.text), t("The wrong one stays in the log, but is no longer recalled.", "错误的那条会留在日志里，但不再被想起。")),
      h("div.pair", field(t("Subject", "主体"), input("subject", "text", true)), field(t("Importance", "重要性"), choices({ name: "importance" }, importances, before.importance))),
      h("div.pair", field(t("True from", "起始日期"), input("valid_from", "date", true)), field(t("Until", "截止日期"), input("valid_to", "date"))),
    ],
    verb: t("Correct", "更正"),
    async act(values) {
      // Only what was changed, since a date here has lost its time of day.
      const changes = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name]));
      if (!Object.keys(changes).length) return t("Nothing was changed.", "没有任何改动。");
      if (changes.valid_to === "") Object.assign(changes, { valid_to: null, no_end: true });
      const { id } = await api.decide(`facts/${fact.id}/correct`, { ...changes, seen: fact });
      if (place().page === "fact") go(within(`fact/${id}`), { replace: true });
      return [t("Corrected. ", "已更正。"), place().page !== "fact" && h("a", { href: within(`fact/${id}`) }, t("Open it", "打开"))];
    },
  });
}
