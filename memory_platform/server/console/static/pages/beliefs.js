import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { day, t } from "../language.js";
import { factItem } from "../parts/fact.js";
import { badge, commandFor, disclosure, empty, heading, list, meta, section } from "../parts/layout.js";
import { sourceLinks } from "../parts/memory.js";
import { proposals, roleFlow, roleTemplate } from "../parts/proposals.js";
import { apiList, findBox, region } from "../parts/region.js";
import { place, remember } from "../place.js";
import { isAuditor } from "../session.js";
import { term } from "../terms.js";

export default async function beliefs({ api, persona, parameters }) {
  const facts = region(() => {
    const { subject: search, ended } = place().parameters;
    const none = search ? empty(t("No fact matches.", "没有符合条件的事实。")) : empty(t("No fact holds.", "没有成立的事实。"), !asOf() && commandFor(persona, "fact add TEXT"));
    return apiList(api.view, "facts", { search, ended: Boolean(ended) }, (each) => factItem(api, each), none);
  });
  const held = await api.view("beliefs");
  const waiting = proposals(api, held);
  const axioms = held.axioms.filter((axiom) => axiom.status === "approved");
  const onchange = ({ target }) => (remember({ ended: target.checked }, { replace: true }), facts.reload());
  const ended = h("label", h("input", { id: "ended", type: "checkbox", checked: Boolean(parameters.ended), onchange }), " ", t("Also those that have ended", "含已结束的"));
  return [
    heading(t("Beliefs", "信念"), t("The facts that it goes by, its locked axioms, and the roles that it thinks with.", "它依据的事实、锁定的公理，以及用来思考的角色。")),
    waiting.length && section(t("Awaiting approval", "待审批"), null, h("div.cards", waiting)),
    h(
      "div.columns.uneven",
      section(t("Facts", "事实"), null, h("div.filters", findBox("subject", t("Find by subject or words", "按主体或词语查找"), facts), ended), facts),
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
