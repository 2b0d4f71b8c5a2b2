import { h } from "../dom.js";
import { day, period, t } from "../language.js";
import { asOf, asOfSlider } from "../parts/as-of.js";
import { decide } from "../parts/dialog.js";
import { forgetButton } from "../parts/forget.js";
import { actions, badge, commandFor, disclosure, empty, field, heading, list, meta, section } from "../parts/layout.js";
import { sourceLinks } from "../parts/memory.js";
import { proposals, readBeliefs, roleFlow, roleTemplate } from "../parts/proposals.js";
import { apiList, region } from "../parts/region.js";
import { place, remember } from "../place.js";
import { isAuditor, mayDecide } from "../session.js";
import { term } from "../terms.js";

export default async function beliefs({ api, persona, signal }) {
  const none = () => empty(t("No fact holds.", "没有成立的事实。"), !asOf() && commandFor(persona, "fact add TEXT"));
  const wanted = () => ({ as_of: asOf(), subject: place().parameters.subject });
  const facts = region(() => apiList(api, "facts", wanted(), (fact) => factItem(api, fact), none()));
  const [held, growth] = await Promise.all([readBeliefs(api), api.view("growth")]);
  const waiting = proposals(api, held);
  const axioms = held.axioms.filter((axiom) => axiom.status === "approved");
  const label = t("Only about this subject", "只看某个主体");
  const onchange = ({ target }) => (remember({ subject: target.value.trim() }), facts.reload());
  return [
    heading(t("Beliefs", "信念"), t("The facts that it goes by, its locked axioms, and the roles that it thinks with.", "它依据的事实、锁定的公理，以及用来思考的角色。")),
    waiting.length && section(t("Awaiting approval", "待审批"), null, h("div.cards", waiting)),
    h(
      "div.columns.uneven",
      section(
        t("Facts", "事实"),
        null,
        h("input.find", { id: "subject", type: "search", value: wanted().subject, "aria-label": label, placeholder: label, onchange }),
        asOfSlider({ growth, signal, onChange: facts.reload }),
        facts,
      ),
      h(
        "div",
        section(t("Axioms", "公理"), null, axioms.length ? list(axioms.map(axiomItem)) : empty(t("No axiom has been approved.", "还没有获批的公理。"))),
        isAuditor() && section(t("Roles", "角色"), null, list(held.roles.filter((role) => role.status !== "proposed").map(roleItem))),
      ),
    ),
  ];
}

const axiomItem = (axiom) => [h("p.text.quote", axiom.text), meta(day(axiom.proposed_at), sourceLinks(axiom.source_seqs))];

const roleItem = (role) => [
  disclosure([role.name, " ", role.status === "off" && badge(term("off"))], roleTemplate(role)),
  meta(roleFlow(role)),
];

function factItem(api, fact) {
  const when = fact.valid_to ? period(fact.valid_from, fact.valid_to) : t(`since ${day(fact.valid_from)}`, `自${day(fact.valid_from)}起`);
  return h(
    "div.row",
    h("div", h("p.text", fact.text), meta(fact.pinned && badge(t("pinned", "置顶"), "good"), fact.subject, when, fact.model, sourceLinks(fact.source_seqs))),
    mayDecide() && actions(h("button.plain", { onclick: () => correct(api, fact) }, t("Correct…", "更正…")), forgetButton(api, { seqs: [fact.id] })),
  );
}

function correct(api, fact) {
  const before = { text: fact.text, subject: fact.subject, valid_from: fact.valid_from.slice(0, 10), valid_to: fact.valid_to?.slice(0, 10) ?? "" };
  const input = (name, type, required) => h("input", { name, type, required, value: before[name] });
  decide({
    title: t("Correct this fact", "更正这条事实"),
    body: [
      field(t("Fact", "事实"), h("textarea", { name: "text", rows: 3, required: true }, fact.text), t("The wrong one stays in the log, but is no longer recalled.", "错误的那条会留在日志里，但不再被想起。")),
      field(t("Subject", "主体"), input("subject", "text", true)),
      h("div.pair", field(t("True from", "起始日期"), input("valid_from", "date", true)), field(t("Until", "截止日期"), input("valid_to", "date", Boolean(fact.valid_to)))),
    ],
    verb: t("Correct", "更正"),
    async act(values) {
      // Only what was changed, since a date here has lost its time of day.
      await api.post(`facts/${fact.id}/correct`, Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name])));
      return t("Corrected.", "已更正。");
    },
  });
}
