import { get, personaApi } from "../api.js";
import { h } from "../dom.js";
import { counted, inZone, t } from "../language.js";
import { reviewCard } from "../parts/forecast.js";
import { actions, empty, heading, section } from "../parts/layout.js";
import { proposals } from "../parts/proposals.js";
import { region } from "../parts/region.js";
import { link, withParameters } from "../place.js";

const PERSONAS_A_PAGE = 8;

export default async function approvals({ parameters: { after } }) {
  const { personas, matching, next } = await get("console/overview", { only: "waiting", after, limit: PERSONAS_A_PAGE });
  const count = counted(matching, "persona", "个人格");
  const lead = t(`Proposed axioms, roles and verdicts, from ${count}.`, `来自 ${count}的公理、角色和预测结论。`);
  return [
    heading(t("Approvals", "审批"), matching && lead),
    !personas.length && empty(t("Nothing waits for a decision.", "没有等待决定的事项。")),
    personas.map((each) => section(h("a.bare", { href: link(each.id, "life") }, each.name), null, region(() => waiting(each)))),
    actions(
      after && h("a.button", { href: "#/approvals" }, t("First page", "第一页")),
      next && h("a.button", { href: withParameters({ after: next }), onclick: () => scrollTo(0, 0) }, t("Next page", "下一页")),
    ),
  ];
}

async function waiting({ id, reviews }) {
  const api = personaApi(id);
  const [beliefs, reviewed, calendar] = await Promise.all([api.view("beliefs"), reviews ? api.get("reviews", { limit: 10 }) : null, reviews && api.view("calendar")]);
  return [
    h("div.cards", proposals(api, beliefs, id), reviewed && inZone(calendar.zone, () => reviewed.items.map((review) => reviewCard(api, review, id)))),
    reviewed?.next && h("p", h("a", { href: link(id, "forecasts") }, t("More forecasts to review", "更多待复核的预测"))),
  ];
}
