import { get } from "../api.js";
import { h } from "../dom.js";
import { day, number, t } from "../language.js";
import { bars } from "../parts/charts.js";
import { badge, columns, empty, figures, heading, section, table } from "../parts/layout.js";
import { link } from "../place.js";

const purposes = () => ({
  reply: t("Replies", "回复"),
  facts: t("Facts", "事实"),
  review: t("Reviews of what is left alone", "搁置事项复核"),
  summary: t("Scene summaries", "场景摘要"),
  ring: t("Rings", "年轮"),
  era: t("Eras", "时期"),
  narrative: t("Mood narratives", "心境叙述"),
  caption: t("Pictures", "图片描述"),
  card: t("Intent cards", "意图卡"),
  monologue: t("Monologues", "独白"),
  thought: t("Thoughts", "想法"),
  forecast: t("Forecasts", "预测"),
  verdict: t("Verdicts", "预测结论"),
  judge: t("Identity checks", "身份检查"),
  probe: t("Identity probes", "身份探测"),
  "side request": t("Chat clients' own requests", "聊天客户端的附带请求"),
  "lab judge": t("The lab's judge", "实验评判"),
  doctor: t("Doctor", "自检"),
});

// By the names of the derivers.
const queues = () => ({
  facts: t("Messages to read for facts", "待提取事实的消息"),
  reviews: t("Matters left alone, to review", "待复核的搁置事项"),
  "written summaries": t("Scenes to summarise", "待写摘要的场景"),
  "written rings": t("Rings to write", "待撰写的年轮"),
  "written eras": t("Eras to write", "待撰写的时期"),
  "written narratives": t("Mood narratives to write", "待撰写的心境叙述"),
  "identity verdicts": t("Replies to judge", "待评判的回复"),
  verdicts: t("Forecasts to judge", "待判断的预测"),
  proposals: t("Forecasts to propose", "待提出的预测"),
});

const sum = (values) => values.reduce((total, each) => total + each, 0);

export default async function spending() {
  const { installation, backlog, personas, busy_personas: busy, workers } = await get("console/spending");
  const waiting = Object.entries(backlog).filter(([, count]) => count);
  const rows = waiting.map(([name, count]) => [queues()[name] ?? name, number(count)]);
  const idle = waiting.length && !workers && h("p.note", t("No worker is running, so nothing here moves. Start one with ", "没有工作进程在运行，积压不会减少。启动命令："), h("code", "memory-platform up"));
  const unfunded = personas.some((each) => !each.budget && Object.keys(each.backlog).length);
  const remedy = t("With no budget, workers ask the model nothing. That is the default until llm_url is set. Give a persona one with ", "没有预算，工作进程就不会调用模型；未设置 llm_url 时默认如此。设置预算：");
  const labels = [t("Persona", "人格"), t("Workers' calls today", "今日后台调用"), t("Waiting", "积压")];
  return [
    heading(t("Spending", "用量"), t("What the language model was asked, and what waits for it. Days are in UTC, as the limits are.", "语言模型的调用量，以及等待它处理的工作。日期按 UTC 计，与限额一致。")),
    installation && totals(installation, sum(Object.values(backlog))),
    section(t("Backlog", "积压"), null, idle, rows.length ? table([t("Work", "工作"), t("Waiting", "数量")], rows) : empty(t("Nothing waits for the model.", "没有等待模型处理的工作。"))),
    personas.length && section(t("By persona", "按人格"), busy > personas.length && t(`The first ${personas.length} of ${number(busy)}.`, `共 ${number(busy)} 个，显示前 ${personas.length} 个。`), unfunded && h("p.note", remedy, h("code", "memory-platform persona set background_calls 200 -p NAME")), table(labels, personas.map(personaRow))),
    installation && use(installation),
  ];
}

function totals({ today, background_calls: calls, background_calls_per_day: cap }, waiting) {
  const failed = sum(today.map((each) => each.unfinished));
  const spent = t(`of ${number(cap)} a day`, `每日上限 ${number(cap)}`);
  return figures(
    [t("Calls today", "今日调用"), number(sum(today.map((each) => each.calls))), failed && t(`${number(failed)} failed or broke off`, `${number(failed)} 次失败或中断`)],
    [t("Tokens today", "今日 token"), number(sum(today.map((each) => each.prompt_tokens + each.completion_tokens))), t("as the model's server counted", "按模型服务器的统计")],
    [t("Workers' calls", "后台调用"), calls >= cap ? h("span.alarm", number(calls)) : number(calls), spent],
    [t("Waiting", "积压"), number(waiting)],
  );
}

function personaRow({ id, name, calls, budget, backlog }) {
  const waits = Object.entries(backlog).map(([queue, count]) => badge(`${queues()[queue] ?? queue} × ${number(count)}`));
  const state = !budget ? t("no budget", "没有预算") : calls >= budget && t("spent", "已用完");
  return [
    h("a.name", { href: link(id, "user") }, name),
    [`${number(calls)} / ${number(budget)} `, waits.length && state && badge(state, "warn")],
    waits.length && h("span.badges", waits),
  ];
}

function use({ today, days }) {
  const labels = [t("For", "用途"), t("Calls", "调用"), t("Tokens in", "输入 token"), t("Tokens out", "输出 token")];
  const row = (each) => [purposes()[each.purpose] ?? each.purpose, number(each.calls), number(each.prompt_tokens), number(each.completion_tokens)];
  const bar = (each) => [day(each.day), each.calls, h("span", { title: `${number(each.tokens)} token` }, number(each.calls))];
  return columns(
    section(t("Today, by purpose", "今日各用途"), null, today.length ? table(labels, today.map(row)) : empty(t("The model hasn't been called today.", "今天还没有调用过模型。"))),
    section(t("Calls by day", "每日调用"), null, bars(days.toReversed().map(bar))),
  );
}
