import { asOf } from "../calendar.js";
import { h } from "../dom.js";
import { clock, dateIn, number, t } from "../language.js";
import { notYet } from "../parts/as-of.js";
import { composer } from "../parts/composer.js";
import { forgetButton } from "../parts/forget.js";
import { actions, choices, heading } from "../parts/layout.js";
import { thread } from "../parts/thread.js";
import { go, withParameters, within } from "../place.js";
import { isAuditor, mayWrite } from "../session.js";

// The command line's too.
const DEFAULT_CONVERSATION = "chat";
const MOST_PICKED = 100;

export default async function chat({ api, persona, parameters, signal }) {
  const conversation = parameters.conversation || DEFAULT_CONVERSATION;
  const forget = forgetButton(api, { conversation }, t("Forget this conversation…", "遗忘这段对话…"));
  const canWrite = mayWrite() && !asOf();
  const talk = thread({ api, persona, conversation, signal, canWrite, onChange });
  const writing = canWrite && composer({ api, conversation, talk });
  const [conversations] = await Promise.all([api.view("conversations", { limit: MOST_PICKED }), talk.open()]);
  const picker = pickerOf(conversations.items, conversation);

  function onChange() {
    if (forget) forget.hidden = talk.isEmpty();
    if (writing) writing.update();
  }

  const all = conversations.total > 1 && h("a.small", { href: within("conversations") }, t(`All ${number(conversations.total)} conversations`, `全部 ${number(conversations.total)} 段对话`));
  const closed = asOf() ? notYet(t("It ends with the chosen day.", "只显示到所选日期为止。")) : h("p.small", t("This token may only read.", "此令牌只能读取。"));
  return h(
    "div.chat",
    heading(t("Chat", "对话"), isAuditor() && t("Each reply opens into what led to it.", "每条回复都可以展开，看到它的由来。")),
    actions(picker, all, canWrite && h("button", { onclick: startAnother }, t("New conversation", "新对话")), forget),
    talk.element,
    writing ? writing.element : closed,
  );
}

const open = (conversation) => go(withParameters({ conversation }));

function startAnother() {
  const now = new Date().toISOString();
  open(`chat-${dateIn(now)}T${clock(now)}:${now.slice(17, 19)}`);
}

// It names no counts, which the next message would make wrong.
function pickerOf(conversations, chosen) {
  const names = new Set([...(conversations.some(({ name }) => name === chosen) ? [] : [chosen]), ...conversations.map(({ name }) => name)]);
  const attributes = { id: "conversation", "aria-label": t("Conversation", "对话"), onchange: ({ target }) => open(target.value) };
  return choices(attributes, [...names].map((name) => [name, name]), chosen);
}
