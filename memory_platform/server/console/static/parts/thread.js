// One conversation as the log holds it, and the reply that the server is writing. Nothing here is kept in the page alone.

import { events, send } from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { moment, t } from "../language.js";
import { within } from "../place.js";
import { notePages, pagesShown } from "../scrolling.js";
import { isAuditor } from "../session.js";
import { term } from "../terms.js";
import { explanation } from "./explanation.js";
import { badge, empty, meta, notes } from "./layout.js";
import { seqLink, speakerOf } from "./memory.js";
import { failure, region } from "./region.js";

const PAGE = 40;
const MOST_PAGES_AT_ONCE = 25;

export function thread({ api, persona, conversation, signal, canWrite, onChange }) {
  const [said, trouble] = [h("div.thread", { role: "log" }), h("div")];
  const earlier = h("button.more", { hidden: true, onclick: () => reporting(showEarlier) }, t("Show earlier messages", "显示更早的消息"));
  const replyPath = (seq) => `console/${api.base}/messages/${seq}/reply`;
  const read = (last, before) => api.view("messages", { conversation, last, before });
  // By what each shows, so that a bubble which hasn't changed stays as it is, with its explanation open.
  let bubbles = new Map();
  let [lines, attempts] = [[], {}];
  // By the message's seq, the bubble of each reply that is being watched.
  const writing = new Map();
  let latest = 0;

  async function open() {
    const last = PAGE * Math.min(pagesShown("chat"), MOST_PAGES_AT_ONCE);
    ({ lines, attempts } = await read(last));
    earlier.hidden = lines.length < last;
    draw();
    said.lastChild.classList.add("wanted");
  }

  async function showEarlier() {
    const oldest = lines[0].seq;
    const older = await read(PAGE, oldest);
    if (oldest !== lines[0].seq) return;
    [lines, attempts] = [[...older.lines, ...lines], { ...older.attempts, ...attempts }];
    earlier.hidden = older.lines.length < PAGE;
    notePages("chat", pagesShown("chat") + 1);
    draw();
  }

  async function refresh() {
    const turn = ++latest;
    const end = await read(PAGE);
    if (turn !== latest || signal.aborted) return;
    const kept = lines.slice(0, Math.max(0, lines.findIndex((each) => each.seq === end.lines[0]?.seq)));
    if (!kept.length) earlier.hidden = end.lines.length < PAGE;
    const theirs = kept.filter(({ seq }) => attempts[seq]).map(({ seq }) => [seq, attempts[seq]]);
    [lines, attempts] = [[...kept, ...end.lines], { ...Object.fromEntries(theirs), ...end.attempts }];
    following(draw);
  }

  function draw() {
    const before = bubbles;
    bubbles = new Map();
    const shown = lines.map((line, place) => {
      const attempt = attempts[line.generated ? line.answers : line.seq];
      const key = JSON.stringify([line, attempt, line.unanswered && place === lines.length - 1]);
      bubbles.set(key, before.get(key) ?? bubble(line, attempt, place === lines.length - 1));
      return [bubbles.get(key), line.unanswered && attempt?.under_way && (writing.get(line.seq) ?? watch(line.seq))];
    });
    const blank = !lines.length && empty(t("Nothing has been said in this conversation yet.", "这段对话里还没有消息。"));
    keepingFocus(() => fill(said, shown, blank));
    onChange();
  }

  function watch(seq) {
    const text = h("p.text");
    writing.set(seq, h("article.said.assistant.writing", meta(h("strong", persona.name)), text));
    reporting(async () => {
      try {
        for await (const event of events(await send("GET", replyPath(seq), { signal }))) following(() => text.append(event.text ?? ""));
        await refresh();
      } finally {
        writing.delete(seq);
      }
      // The stream broke off before the reply did.
      if (attempts[seq]?.under_way && lines.some((line) => line.seq === seq && line.unanswered) && !signal.aborted) draw();
    });
    return writing.get(seq);
  }

  function bubble(line, attempt, isLast) {
    const isUnanswered = line.unanswered && !attempt?.under_way;
    const again = () => reporting(() => send("POST", replyPath(line.seq)).then(refresh));
    return h(
      `article.said.${line.role}`,
      meta(h("strong", speakerOf(line)), moment(line.at), seqLink(line.seq), badgesOf(line, isUnanswered)),
      h("p.text", line.text),
      isUnanswered && attempt?.failure && h("p.failure", { role: "alert" }, attempt.failure),
      isUnanswered && isLast && canWrite && h("div.actions", h("button", { onclick: again }, t("Try again", "重试"))),
      line.generated && [notes(attempt?.notes ?? []), isAuditor() && why(api, line.seq)],
    );
  }

  async function reporting(work) {
    fill(trouble);
    try {
      await work();
    } catch (error) {
      if (!signal.aborted) fill(trouble, failure(error, () => reporting(refresh)));
    }
  }

  const underWay = () => lines.filter((line) => line.unanswered && attempts[line.seq]?.under_way);
  return {
    element: h("div", earlier, said, trouble),
    open,
    refresh: () => reporting(refresh),
    isEmpty: () => !lines.length,
    isWriting: () => underWay().length > 0,
    lastSpeaker: () => lines.findLast((line) => line.role === "user")?.speaker,
    stop: () => reporting(() => Promise.all(underWay().map(({ seq }) => send("DELETE", replyPath(seq))))),
  };
}

// A reader who is at the end stays there as the thread grows.
function following(grow) {
  const isAtEnd = innerHeight + scrollY >= document.body.scrollHeight - 80;
  grow();
  if (isAtEnd) scrollTo(0, document.body.scrollHeight);
}

const badgesOf = (line, isUnanswered) =>
  [
    isUnanswered && badge(t("unanswered", "未回复"), "warn"),
    line.provisional && badge(t("not kept yet", "尚未保留")),
    line.cut_off && badge(t("cut off", "被截断"), "warn"),
    line.left_alone && badge(t("left alone", "不再提起")),
    ...line.faults.map((kind) => badge(term(kind), "bad")),
  ].filter(Boolean);

function why(api, seq) {
  const details = h("details.why", h("summary", t("Why this reply?", "为什么这样回复？")));
  const own = h("a", { href: within(`explain/${seq}`) }, t("Open on a page of its own", "在单独页面打开"));
  const load = () => details.append(region(async () => [(await explanation(api, seq)).content, own]));
  details.addEventListener("toggle", load, { once: true });
  return details;
}
