import { asOf } from "../calendar.js";
import { h, svg } from "../dom.js";
import { counted, day, decimal, moment, t } from "../language.js";
import { axis, chart, legend, line } from "../parts/charts.js";
import { columns, disclosure, empty, figures, heading, notes, section, table } from "../parts/layout.js";
import { seqLink } from "../parts/memory.js";
import { plane } from "../parts/plane.js";
import { region } from "../parts/region.js";
import { term } from "../terms.js";

export default function mood({ api }) {
  const content = region(async () => {
    // Reading the mood appraises the latest messages, so it comes first.
    const state = await api.get("mood", { as_of: asOf(), history: 0 });
    const [course, memories] = await Promise.all([api.view("course"), api.view("plane")]);
    const unmoved = t("Nothing has moved it yet. Only live talk does; imported history doesn't.", "心境还没有变化过。只有实时对话会改变它，导入的历史不会。");
    const unheard = () => empty(t("No message has been appraised yet.", "还没有经过评估的消息。"));
    return [
      summary(state),
      columns(
        section(t("Mood over time", "心境的变化"), t("One step for each thing that moved it, and then its rest.", "每次变化为一步，最后一步是此后的回落。"), course.mood.length ? moodOverTime(course.mood, state) : empty(unmoved)),
        section(t("Tone of what it heard", "所闻的基调"), t("Every message, imported ones too.", "所有消息，含导入的历史。"), course.heard.length ? overTime(course.heard, t("Tone of what it heard", "所闻的基调")) : unheard()),
      ),
      section(
        t("Memories and their edges", "记忆与连边"),
        t("An edge joins two memories of a like tone from different days, whatever they are about.", "不同日子里基调相近的两条记忆会连在一起，与内容无关。"),
        memories.points.length ? plane(memories, state) : unheard(),
      ),
    ];
  });
  return [heading(t("Mood", "情绪"), t("A computed state that steers what it attends to and recalls.", "一个计算出的状态，影响它注意什么、想起什么。")), content];
}

function summary(state) {
  const layers = Object.entries(state.layers).map(([name, layer]) => [term(name), decimal(layer.valence), decimal(layer.arousal)]);
  return [
    notes(state.notes),
    figures(
      [t("Valence", "效价"), decimal(state.valence), t("from −1 to 1", "−1 到 1")],
      [t("Arousal", "唤醒度"), decimal(state.arousal), t("from 0 to 1", "0 到 1")],
      [t("Openness", "开放度"), decimal(state.openness), counted(state.hops, "hop", "跳") + t(" of association", "联想")],
      [t("Mode of thought", "思考方式"), term(state.mode)],
    ),
    state.narrative && h("blockquote", h("p.text.quote", state.narrative)),
    state.ruminating.length && h("p.note", t("Recent turns keep coming back to ", "最近几轮反复回到 "), state.ruminating.map((seq) => [seqLink(seq), " "])),
    disclosure(t("The four layers", "四个层次"), table([t("Layer", "层次"), t("Valence", "效价"), t("Arousal", "唤醒度")], layers)),
  ];
}

function moodOverTime(means, state) {
  const latest = { ...state, label: asOf() ? day(asOf()) : t("now", "现在") };
  return overTime([...means, latest], t("Mood over time", "心境的变化"), state.layers.temperament);
}

// Steps are evenly spaced, since talk comes in bursts that an axis of time would squeeze flat.
function overTime(means, label, rest) {
  const last = means.length - 1;
  const format = day(means[0].at) === day(means.findLast((each) => each.ended_at).ended_at) ? moment : day;
  const named = (place) => means[place].label ?? format(place === last ? means[place].ended_at : means[place].at);
  const places = format === day ? [0, Math.floor(last / 2), last] : [0, last];
  const x = { from: 0, to: last, ticks: [...new Set(places)].map((place) => [place, named(place)]) };
  const series = (atX, atY) =>
    ["arousal", "valence"].map((name) => [
      rest && svg(`line.guide.resting.${name}`, { x1: 0, x2: "100%", y1: atY(rest[name]), y2: atY(rest[name]) }),
      line(means.map((mean, place) => [atX(place), atY(mean[name])]), name),
    ]);
  const resting = rest ? [["guide", t("where it rests", "静息点")]] : [];
  return [chart({ label, x, y: axis(-1, 1, 4), shape: "dated" }, series), legend(["valence", t("valence", "效价")], ["arousal", t("arousal", "唤醒度")], ...resting)];
}
