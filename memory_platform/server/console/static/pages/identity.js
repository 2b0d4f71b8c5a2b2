import { asOf } from "../calendar.js";
import { h, svg } from "../dom.js";
import { counted, decimal, moment, percent, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { axis, chart, legend } from "../parts/charts.js";
import { badge, columns, commandFor, definitions, empty, figures, heading, list, meta, section } from "../parts/layout.js";
import { faultBadges, withFaults } from "../parts/memory.js";
import { pagedList } from "../parts/region.js";
import { within } from "../place.js";
import { isAuditor } from "../session.js";
import { term } from "../terms.js";

export default async function identity({ api, persona }) {
  const [anchors, drift, record] = await Promise.all([api.view("anchors"), !asOf() && api.get("drift"), api.view("checks")]);
  const asPage = ({ failed, next }) => ({ items: failed, next });
  const failures = pagedList(asPage(record), (before) => api.view("checks", { before }).then(asPage), failedCheck);
  const noAnchors = asOf() ? empty(t("None of its anchors had been set by that day.", "到那天还没有设定任何锚点。")) : empty(t("It has no anchors. Load them from a self-portrait or a charter.", "还没有锚点。可从自画像或章程载入。"), commandFor(persona, "identity load FOLDER"));
  return [
    heading(t("Identity", "身份"), t("What holds of it in every conversation, and how well its replies keep to that.", "在每次对话中都成立的设定，以及回复与之相符的程度。")),
    drift ? driftOf(drift, record) : notYet(t("Drift is worked out only for the present.", "漂移只针对现在计算。")),
    columns(
      section(t("Anchors", "锚点"), null, anchors.length ? list(anchors.map(anchorItem)) : noAnchors),
      h(
        "div",
        record.scores.length && section(t("Scores of the latest replies", "最近回复的得分"), null, scores(record)),
        section(t("Failed checks", "未通过的检查"), null, record.failed.length ? failures : empty(t("No reply has failed a check.", "没有未通过检查的回复。"))),
      ),
    ),
  ];
}

function driftOf(drift, { drift_replies: needed, drift_threshold: threshold }) {
  const verdict = drift.drifting === null ? t("No verdict", "尚无结论") : drift.drifting ? h("span.alarm", t("Drifting", "漂移中")) : t("Steady", "稳定");
  const over = drift.drifting === null ? t(`${drift.replies} of the ${needed} replies needed`, `需 ${needed} 条回复，现有 ${drift.replies} 条`) : t(`over the last ${needed} replies`, `基于最近 ${needed} 条回复`);
  return [
    figures(
      [t("Drift", "漂移"), verdict, over],
      [t("Mean score", "平均分"), decimal(drift.mean_score), t(`under ${decimal(threshold)} is drift`, `低于 ${decimal(threshold)} 即为漂移`)],
      [t("Time in drift", "漂移时间占比"), percent(drift.time_in_drift)],
      [t("Turns reinforced", "强化轮次占比"), percent(drift.reinforced)],
    ),
    drift.drifting &&
      h(
        "div.card",
        definitions(
          [t("Since", "开始于"), drift.since && moment(drift.since)],
          [t("Faults", "问题"), Object.entries(drift.faults).map(([kind, count]) => [badge(`${term(kind)} × ${count}`, "bad"), " "])],
          [t("Slipping", "松动的锚点"), drift.anchors.map((anchor) => anchor.content).join(" · ")],
          [t("Topics", "话题"), drift.topics.join(", ")],
        ),
      ),
  ];
}

// Its drift is a share of ten replies, even while there have been fewer.
function brokenLately({ drift }) {
  const times = Math.round(10 * drift);
  return t(`broken in ${times} of the latest replies`, `最近有 ${times} 条回复违背`);
}

const anchorItem = (anchor) => [
  meta(h("strong", term(anchor.type)), anchor.drift > 0 && badge(brokenLately(anchor), "bad")),
  h("p.text.quote", anchor.content),
  meta(!asOf() && `${t("confidence", "置信度")} ${percent(anchor.confidence)}`, anchor.times_verified && t("borne out ", "已印证 ") + counted(anchor.times_verified, "time", "次"), anchor.origin),
];

const failedCheck = (check) => [
  withFaults(check),
  meta(
    faultBadges(check.faults),
    check.is_reply ? t("sent", "已发出") : t("rejected draft", "被退回的草稿"),
    moment(check.at),
    isAuditor() && h("a", { href: within(`explain/${check.seq}`) }, t("Why?", "为什么？")),
  ),
];

function scores({ scores: values, drift_threshold: threshold }) {
  const x = { from: -0.5, to: values.length - 0.5, ticks: [[-0.5, t("earlier", "较早")], [values.length - 0.5, t("latest", "最近")]] };
  const plot = chart({ label: values.map((each) => decimal(each)).join(", "), x, y: axis(0, 1, 2), shape: "low" }, (atX, atY) => [
    svg("line.guide", { x1: 0, x2: "100%", y1: atY(threshold), y2: atY(threshold) }),
    values.map((value, place) => svg(`circle.dot.solid.${value < threshold ? "under" : ""}`, { cx: atX(place), cy: atY(value), r: 4 })),
  ]);
  return [plot, legend(["guide", t("the threshold of drift", "漂移阈值")])];
}
