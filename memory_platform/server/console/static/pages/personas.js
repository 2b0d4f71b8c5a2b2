import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, counted, decimal, number, t } from "../language.js";
import { actions, badge, commandFor, disclosure, empty, heading, table } from "../parts/layout.js";
import { findBox, region } from "../parts/region.js";
import { link, place, withParameters } from "../place.js";

const concerns = () => ({
  halted: [t("Failed", "故障"), "bad"],
  drifting: [t("Drifting", "漂移中"), "bad"],
  waiting: [t("Awaiting approval", "待审批"), "warn"],
  due: [t("Forecasts due", "预测到期"), "warn"],
  lagging: [t("Lagging", "滞后"), ""],
});

export default function personas() {
  const [tiles, upkeep] = [h("div.tiles"), h("div")];
  const rows = region(async () => {
    const { search, only, after } = place().parameters;
    const overview = await get("console/overview", { search, only: Object.hasOwn(concerns(), only) && only, after });
    fill(tiles, tile(null, t("All", "全部"), overview.total, ""));
    tiles.append(...Object.entries(concerns()).map(([name, [label, tone]]) => tile(name, label, overview.concerns[name], tone)));
    fill(upkeep, upkeepOf(overview));
    return listing(overview, after);
  });
  return [heading(t("Personas", "人格")), tiles, upkeep, findBox("search", t("Find a persona by name", "按名字查找人格"), rows), rows];
}

function tile(only, label, count, tone) {
  const isCurrent = (place().parameters.only ?? null) === only;
  const attributes = { href: withParameters({ only, after: null }), "aria-current": isCurrent && "true" };
  return h(`a.tile.${count ? tone : "none"}`, attributes, h("strong", number(count)), " ", label);
}

function upkeepOf({ upkeep, workers }) {
  const job = (name, label, never) => {
    const outcome = upkeep[name];
    const state = outcome?.ok ? badge(t("passed", "成功"), "good") : badge(t("failed", "失败"), "bad");
    if (!outcome) return never && h("div", h("dt", label), h("dd", badge(t("none yet", "尚无"), "warn")), h("dd.small", never));
    return h("div", h("dt", label), h("dd", state, " ", h("time", { datetime: outcome.at }, ago(outcome.at))), h("dd.small.text", outcome.detail));
  };
  const scheduled = t("Workers run it on a schedule.", "由工作进程定期执行。");
  return h(
    "dl.upkeep",
    upkeep && [
      job("backup", t("Latest backup", "最近备份"), h("code", "memory-platform backup")),
      job("audit", t("Latest audit", "最近审计"), scheduled),
      job("drill", t("Latest drill", "最近演练")),
    ],
    h(
      "div",
      h("dt", t("Workers", "工作进程")),
      h("dd", workers ? badge(t(`${workers} running`, `${workers} 个运行中`), "good") : badge(t("none running", "未运行"), "warn")),
      !workers && h("dd.small", h("code", "memory-platform up")),
    ),
  );
}

function listing({ total, matching, personas: shown, next }, after) {
  if (!total) return empty(t("There are no personas yet. Import a history to make one.", "还没有人格。导入一份聊天记录即可创建。"), "memory-platform import FILE -p NAME");
  const labels = [t("Name", "名字"), t("Events", "事件"), t("Projections", "投影"), t("Identity", "身份"), t("Waiting", "待处理"), t("Latest event", "最近事件")];
  return [
    shown.length ? table(labels, shown.map(row)) : empty(t("No persona matches.", "没有符合条件的人格。")),
    actions(
      matching && h("span.small", { role: "status" }, t(`${shown.length} of ${number(matching)}`, `共 ${number(matching)} 个，本页 ${shown.length} 个`)),
      after && h("a.button", { href: withParameters({ after: null }) }, t("First page", "第一页")),
      next && h("a.button", { href: withParameters({ after: next }), onclick: () => scrollTo(0, 0) }, t("Next page", "下一页")),
    ),
  ];
}

function row(persona) {
  const to = (page, content) => h("a.bare", { href: link(persona.id, page) }, content);
  const waiting = (count, page, noun, chinese) => count && to(page, badge(counted(count, noun, chinese), "warn"));
  const waits = [
    waiting(persona.axioms, "beliefs", "axiom", "条公理"),
    waiting(persona.roles, "beliefs", "role", "个角色"),
    waiting(persona.reviews, "forecasts", "review", "项复核"),
    waiting(persona.due, "forecasts", "due forecast", "条到期预测"),
  ];
  const score = persona.mean_score != null && decimal(persona.mean_score);
  return [
    [h("a.name", { href: link(persona.id, "life") }, persona.name), persona.template && badge(persona.template)],
    number(persona.head),
    projections(persona),
    persona.drifting ? to("identity", badge(`${t("drifting", "漂移中")} ${score}`, "bad")) : score,
    waits.some(Boolean) && h("span.badges", waits),
    ago(persona.active_at),
  ];
}

function projections(persona) {
  const { halted, lag, failed_derivations: failed } = persona;
  const behind = lag ? t(`${number(lag)} behind`, `滞后 ${number(lag)}`) : h("span.small", t("current", "已同步"));
  if (!halted.length && !failed) return behind;
  return disclosure(
    badge(halted.length ? t(`${halted.length} halted`, `${halted.length} 个已停止`) : t(`${failed} to retry`, `${failed} 项待重试`), "bad"),
    h("p", behind),
    halted.map((each) => h("p.small.text", h("strong", each.projection), ` #${each.failed_seq}: ${each.error}`)),
    h("code", commandFor(persona, "projection resume")),
  );
}
