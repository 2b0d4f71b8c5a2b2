import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { decimal, number, t } from "../language.js";
import { forecastItem, reviewCard } from "../parts/forecast.js";
import { choices, commandFor, empty, figures, heading, section } from "../parts/layout.js";
import { apiList, region } from "../parts/region.js";
import { reliability } from "../parts/reliability.js";
import { place, remember } from "../place.js";
import { term } from "../terms.js";

const STATUSES = ["pending", "verified", "not_happened", "partial", "void"];

export default async function forecasts({ api, persona, parameters }) {
  const listed = (wanted, none) => apiList(api.view, "forecasts", wanted, (each) => forecastItem(api, each), none);
  const due = region(() => listed({ status: "pending", overdue: true }, empty(t("No forecast is due.", "没有到期的预测。"))));
  const none = () => empty(t("There are none.", "暂无。"), commandFor(persona, "forecast add --help"));
  const all = region(() => listed({ status: STATUSES.find((each) => each === place().parameters.status) }, none()));
  const [score, reviews] = await Promise.all([
    api.view("calibration"),
    !asOf() && apiList(api.get, "reviews", {}, (review) => reviewCard(api, review), null),
  ]);
  const onchange = ({ target }) => (remember({ status: target.value }), all.reload());
  const statuses = [["", t("any status", "所有状态")], ...STATUSES.map((status) => [status, term(status)])];
  const base = decimal(score.base_rate_brier, 3);
  return [
    heading(t("Forecasts", "预测"), t("What it expects, kept apart from what happened.", "它所预期的事，与已发生的事分开存放。")),
    figures(
      [t("Due", "已到期"), number(score.overdue)],
      [t("Pending", "待定"), number(score.pending)],
      [t("Resolved", "已判定"), number(score.resolved)],
      [t("Brier score", "Brier 分数"), decimal(score.brier, 3), score.resolved && t(`lower is better; the base rate gets ${base}`, `越低越好；只按基础比率预测得 ${base}`)],
    ),
    h(
      "div.columns.uneven",
      h("div", reviews && section(t("With evidence to review", "有证据待复核"), null, h("div.reviews", reviews)), section(t("Due", "已到期"), null, due)),
      section(t("Reliability", "可靠性"), null, score.resolved ? reliability(score) : empty(t("The plot appears once a forecast is resolved.", "有预测得到判定后，这里会出现图表。"))),
    ),
    section(t("All forecasts", "全部预测"), null, choices({ id: "status", "aria-label": t("Status", "状态"), onchange }, statuses, parameters.status), all),
  ];
}
