import { asOf, mayChange } from "../calendar.js";
import { h } from "../dom.js";
import { moment, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { decide } from "../parts/dialog.js";
import { factActions, factMeta } from "../parts/fact.js";
import { empty, heading, meta } from "../parts/layout.js";
import { excerpt, speakerOf } from "../parts/memory.js";
import { go, within } from "../place.js";

export default async function fact({ api, item }) {
  const versions = await api.view(`facts/${item}`);
  const lead = t("What came before it and after it, each with the lines that it was learned from.", "它的前后各个版本，以及每个版本出自哪些话。");
  const title = heading(t(`Fact ${item}`, `事实 ${item}`), versions.length && lead, h("a", { href: within("beliefs") }, t("Beliefs", "信念")));
  const isShown = versions.some((each) => String(each.fact.id) === item);
  const gone = t("There is no such fact. It may have been corrected, erased or left alone.", "没有这条事实。它可能已被更正、抹除或不再提起。");
  const entry = (version) =>
    h(`li.${String(version.fact.id) === item ? "wanted" : ""}.${version.state}`, h("div.card", versionOf(api, version)));
  return [
    title,
    !isShown && (asOf() ? notYet(t("It didn't hold yet on that day.", "那天它还不成立。")) : empty(gone)),
    versions.length && h("ol.history", versions.map(entry)),
  ];
}

function versionOf(api, version) {
  const { fact: shown, lines, repeated_in: repeats } = version;
  const origin = shown.model ? t(`found by ${shown.model}`, `由 ${shown.model} 得出`) : t("given by an admin or an app", "由管理员或应用给出");
  const restoring = mayChange() && version.can_be_restored && h("button.plain", { onclick: () => restore(api, shown) }, t("Restore…", "恢复…"));
  return [
    h("p.text.quote", shown.text),
    factMeta(version, origin, `#${shown.id}`),
    lines.map(quoted),
    !lines.length && shown.source_seqs.length && h("p.small", t("None of its lines can be shown.", "它的来源已无法显示。")),
    repeats.length && [h("h3", t("Said again", "后来又说过")), repeats.map(quoted)],
    factActions(api, version, restoring),
  ];
}

function quoted(line) {
  const href = line.scene ? within(`scene/${line.scene}`, { seq: line.seq }) : within(`memory/${line.seq}`);
  return h("blockquote", h("p.text", h("a.bare", { href }, excerpt(line.text))), meta(speakerOf(line), moment(line.at), h("a", { href }, t("In its scene", "所在场景"))));
}

function restore(api, shown) {
  decide({
    title: t("Have this fact hold again?", "让这条事实重新成立？"),
    body: [h("p.text.quote", shown.text), h("p", t("It will have no end. What replaced it holds too, until you correct or forget that.", "它将不再有截止日期。取代它的那条也仍然成立，除非你更正或遗忘那条。"))],
    verb: t("Restore", "恢复"),
    async act() {
      const { id } = await api.decide(`facts/${shown.id}/restore`, { seen: shown });
      go(within(`fact/${id}`), { replace: true });
      return t("Restored.", "已恢复。");
    },
  });
}
