import { h } from "../dom.js";
import { moment, number, t } from "../language.js";
import { composer } from "../parts/composer.js";
import { toast } from "../parts/dialog.js";
import { explanation } from "../parts/explanation.js";
import { forgetButton } from "../parts/forget.js";
import { actions, choices, empty, heading, meta } from "../parts/layout.js";
import { faultBadges, seqLink, speakerOf } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { redraw, remember, within } from "../place.js";
import { isAuditor, mayWrite } from "../session.js";

// The command line's too.
const DEFAULT_CONVERSATION = "chat";
const PAGE = 40;

export default async function chat({ api, persona, parameters }) {
  const conversation = parameters.conversation ?? DEFAULT_CONVERSATION;
  const read = (before) => api.view("messages", { conversation, last: PAGE, before });
  const [conversations, messages] = await Promise.all([api.view("conversations"), read()]);
  const draw = (message) => bubble(api, message);
  const thread = h("div.thread", { role: "log" }, messages.map(draw));
  const blank = !messages.length && empty(t("Nothing has been said in this conversation yet.", "这段对话里还没有消息。"));
  const earlier = h("button.more", { hidden: messages.length < PAGE, onclick: showEarlier }, t("Show earlier messages", "显示更早的消息"));
  const forget = forgetButton(api, { conversation }, t("Forget this conversation…", "遗忘这段对话…"));
  let oldest = messages[0]?.seq;
  if (forget) forget.hidden = !messages.length;
  thread.lastChild?.classList.add("wanted");

  async function showEarlier() {
    const asked = oldest;
    const older = await read(asked).catch((error) => toast(error.message));
    if (!older || asked !== oldest) return;
    thread.prepend(...older.map(draw));
    [oldest, earlier.hidden] = [older[0]?.seq, older.length < PAGE];
  }

  async function onTurn(turn) {
    const said = await api.view("memories", { seq: [turn.message_seq, turn.seq] });
    if (blank) blank.remove();
    if (forget) forget.hidden = false;
    thread.append(...said.map((each) => draw({ ...each, faults: each.generated && turn.check?.faults })));
  }

  const lastSpeaker = messages.findLast((each) => each.role === "user")?.speaker;
  return h(
    "div.chat",
    heading(t("Chat", "对话"), isAuditor() && t("Each reply opens into what led to it.", "每条回复都可以展开，看到它的由来。")),
    actions(picker(conversations, conversation), mayWrite() && h("button", { onclick: startAnother }, t("New conversation", "新对话")), forget),
    earlier,
    blank,
    thread,
    mayWrite() ? composer({ api, conversation, persona, lastSpeaker, bubble: draw, onTurn }) : h("p.small", t("This token may only read.", "此令牌只能读取。")),
  );
}

function open(conversation) {
  remember({ conversation });
  redraw();
}

const startAnother = () => open(`chat-${new Date().toISOString().slice(0, 19)}`);

function picker(conversations, chosen) {
  const options = conversations.map(({ name, messages }) => [name, `${name} (${number(messages)})`]);
  if (!conversations.some(({ name }) => name === chosen)) options.unshift([chosen, chosen]);
  return choices({ id: "conversation", "aria-label": t("Conversation", "对话"), onchange: ({ target }) => open(target.value) }, options, chosen);
}

function bubble(api, message) {
  const details = message.generated && isAuditor() && h("details.why", h("summary", t("Why this reply?", "为什么这样回复？")));
  const own = h("a", { href: within(`explain/${message.seq}`) }, t("Open on a page of its own", "在单独页面打开"));
  const load = () => details.append(region(async () => [(await explanation(api, message.seq)).content, own]));
  if (details) details.addEventListener("toggle", load, { once: true });
  return h(
    `article.said.${message.role}`,
    meta(h("strong", speakerOf(message)), message.seq && [moment(message.at), seqLink(message.seq)], faultBadges(message.faults || [])),
    h("p.text", message.text),
    details,
  );
}
