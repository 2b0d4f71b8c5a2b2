// One forecast, the evidence that waits on it, and its verdict.

import { mayChange } from "../calendar.js";
import { h } from "../dom.js";
import { day, percent, t } from "../language.js";
import { term } from "../terms.js";
import { decide } from "./dialog.js";
import { actions, badge, choices, definitions, disclosure, field, meta } from "./layout.js";
import { seqLink, sourceLinks } from "./memory.js";

const TONES = { verified: "good", not_happened: "bad", partial: "warn" };
const OUTCOMES = ["verified", "not_happened", "partial", "void"];

const conclusion = (forecast) => h("p.text.quote", forecast.conclusion ?? t("(erased)", "（已抹除）"));

export function forecastItem(api, forecast) {
  const { verdict, steps } = forecast;
  const isSettled = forecast.status !== "pending";
  const label = isSettled ? t("Change the verdict…", "修改结论…") : t("Resolve…", "判定…");
  const canChange = mayChange() && (!isSettled || verdict);
  return h(
    "div.row",
    h(
      "div",
      summary(forecast),
      verdict && findings(verdict),
      steps.length && disclosure(t("Reasoning", "推理"), h("ol.steps", steps.map((step) => h("li.text", step)))),
    ),
    canChange && h(`button.${isSettled ? "plain" : ""}`, { onclick: () => resolve(api, forecast) }, label),
  );
}

export function reviewCard(api, review, persona) {
  const { forecast, evidence, suggestion } = review;
  const button = (kind, action, verb, remark, done) => {
    const act = () => api.decide(`reviews/${forecast.id}/${action}`, { seen: review }).then(() => done);
    return h(`button.${kind}`, { onclick: () => decide({ title: verb, body: [conclusion(forecast), remark], verb, act }) }, verb);
  };
  const opinion = () => h("div", meta(t("The model's verdict", "模型的判断"), statusBadge(suggestion.status)), findings(suggestion));
  const stays = h("p", t("The forecast stays pending.", "预测仍保持待定。"));
  return h(
    "article.card",
    summary(forecast, persona),
    evidence.map((each) => h("blockquote", h("p.text", each.text), meta(day(each.at), seqLink(each.seq, persona)))),
    suggestion && opinion(),
    mayChange() &&
      actions(
        suggestion && button("primary", "approve", t("Accept the verdict", "采纳判断"), opinion(), t("Resolved.", "已判定。")),
        h("button", { onclick: () => resolve(api, forecast, evidence) }, t("Resolve…", "判定…")),
        button("", "dismiss", t("Dismiss the evidence", "搁置证据"), stays, t("Dismissed.", "已搁置。")),
      ),
  );
}

const statusBadge = (status) => badge(term(status), TONES[status]);

function summary(forecast, persona) {
  const { probability, corrected_probability: corrected } = forecast;
  const isCorrected = corrected != null && percent(corrected) !== percent(probability);
  return [
    conclusion(forecast),
    meta(
      forecast.overdue ? badge(t("overdue", "已到期"), "warn") : statusBadge(forecast.status),
      probability != null && h("strong", percent(probability)),
      isCorrected && t(`${percent(corrected)} by its record`, `按以往表现为 ${percent(corrected)}`),
      forecast.due_at && t(`due ${day(forecast.due_at)}`, `${day(forecast.due_at)}到期`),
      forecast.id,
      sourceLinks(forecast.source_seqs, persona),
      forecast.tags.map((tag) => badge(tag)),
    ),
  ];
}

const noteLabels = () => ({
  happened: t("What happened", "实际情况"),
  came_true: t("What came true", "应验的部分"),
  deviation: t("How it differed", "偏差"),
  lesson: t("Lesson", "教训"),
});

const findings = (verdict) => definitions(...Object.entries(noteLabels()).map(([name, label]) => [label, verdict[name]]));

function resolve(api, forecast, evidence = []) {
  const { verdict } = forecast;
  const outcomes = [["", t("Choose…", "请选择…")], ...[...OUTCOMES, ...(verdict ? ["pending"] : [])].map((each) => [each, term(each)])];
  const status = choices({ name: "status", required: true, onchange: showFields }, outcomes, verdict?.status);
  const hints = { came_true: t("It is kept as a fact.", "会记为一条事实。") };
  const fields = Object.entries(noteLabels()).map(([name, label]) => field(label, h("input", { name, value: verdict?.[name] }), hints[name]));

  // A disabled field is left out of the form's values.
  function showFields() {
    for (const each of fields) {
      const applies = each.control.name !== "came_true" || ["verified", "partial"].includes(status.value);
      each.hidden = each.control.disabled = status.value === "pending" || !applies;
    }
  }

  async function act(values) {
    const now = await api.decide(`forecasts/${forecast.id}/resolve`, { ...values, evidence: evidence.map((each) => each.seq), seen: forecast });
    if (JSON.stringify(now.verdict) === JSON.stringify(verdict)) return t("Nothing was changed.", "没有任何改动。");
    return values.status === "pending" ? t("The verdict is withdrawn.", "已撤回结论。") : t("Resolved.", "已判定。");
  }

  const body = [conclusion(forecast), field(t("Outcome", "结果"), status), fields];
  decide({ title: t("How did it turn out?", "结果如何？"), body, verb: t("Record the verdict", "记录结论"), act });
  showFields();
}
