// Proposed axioms and roles, and the decisions on them.

import { h } from "../dom.js";
import { ago, decimal, isChinese, t } from "../language.js";
import { mayDecide } from "../session.js";
import { term } from "../terms.js";
import { decide } from "./dialog.js";
import { actions, badge, meta } from "./layout.js";
import { sourceLinks } from "./memory.js";

export function proposals(api, { axioms, roles, token_names: names }, persona) {
  const waits = (each) => each.status === "proposed";
  return [
    ...axioms.filter(waits).map((axiom) => axiomProposal(api, axiom, axioms, proposer(axiom.proposed_by, names), persona)),
    ...roles.filter(waits).map((role) => roleProposal(api, role)),
  ];
}

export const roleFlow = (role) =>
  `${role.inputs.map(term).join(", ")} → ${term(role.output)} · ${t("threshold", "阈值")} ${decimal(role.threshold, 1)}`;

export const roleTemplate = (role) => h("pre", { tabindex: 0 }, (isChinese() && role.chinese_template) || role.template);

function proposer(actor, names) {
  const name = actor.startsWith("token:") ? names[actor] : actor.replace(/^\w+:/, "");
  return name ? t(`by ${name}`, `由 ${name} 提出`) : t("by an app", "由某个应用提出");
}

function axiomProposal(api, axiom, axioms, proposedBy, persona) {
  const old = axioms.find((each) => each.id === axiom.replaces);
  const wording = () => [
    axiom.text && h("p.text.quote", axiom.text),
    old && h("p.text.small", axiom.text ? t("In place of: ", "取代：") : t("Retire: ", "废止："), old.text),
  ];
  const effect = axiom.text
    ? t("From then on it is in every context, and a new ring opens.", "此后它会进入每次的上下文，并开启一圈新的年轮。")
    : t("The axiom will no longer be in any context.", "这条公理将不再进入上下文。");
  return h(
    "article.card",
    meta(badge(term("axiom"), "warn"), ago(axiom.proposed_at), proposedBy, sourceLinks(axiom.source_seqs, persona)),
    wording(),
    verdicts(api, `axioms/${axiom.id}`, axiom, t("this axiom", "这条公理"), wording, effect),
  );
}

function roleProposal(api, role) {
  const wording = () => [h("p.text.quote", role.name), roleTemplate(role)];
  const effect = t("It will fire on items of the stream, at one model call each.", "它会被思绪流中的条目触发，每次调用一次模型。");
  return h(
    "article.card",
    meta(badge(term("role"), "warn"), roleFlow(role)),
    wording(),
    verdicts(api, `roles/${role.seq}`, role, t("this role", "这个角色"), wording, effect),
  );
}

function verdicts(api, path, seen, what, wording, effect) {
  const button = (kind, action, verb, done, remark) => {
    const act = () => api.decide(`${path}/${action}`, { seen }).then(() => done);
    const title = t(`${verb} ${what}?`, `${verb}${what}？`);
    return h(`button.${kind}`, { onclick: () => decide({ title, body: [wording(), h("p", remark)], verb, act }) }, verb);
  };
  const dropped = t("The proposal stays in the log, and has no effect.", "提议会留在日志里，但不生效。");
  return (
    mayDecide() &&
    actions(
      button("primary", "approve", t("Approve", "批准"), t("Approved.", "已批准。"), effect),
      button("", "reject", t("Reject", "驳回"), t("Rejected.", "已驳回。"), dropped),
    )
  );
}
