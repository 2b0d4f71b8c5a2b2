import { ApiError } from "../api.js";
import { fill, h } from "../dom.js";
import { t } from "../language.js";
import { field, heading } from "../parts/layout.js";
import { failure } from "../parts/region.js";
import { redraw } from "../place.js";
import { signIn } from "../session.js";

export function signInPage(refusal) {
  const ended = sessionStorage.getItem("ended") && t("The session has ended.", "会话已结束。");
  const remark = refusal ?? ended;
  const trouble = h("div");
  const token = h("input", { id: "token", type: "text", required: true, autocomplete: "off", spellcheck: "false", placeholder: "mp_…" });
  sessionStorage.removeItem("ended");

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const secret = token.value.trim();
      if (!/^mp_\w+$/.test(secret)) throw new ApiError(0, t("That is no token. One begins with mp_.", "这不是令牌。令牌以 mp_ 开头。"));
      await signIn(secret);
      redraw();
    } catch (error) {
      fill(trouble, failure(error));
    }
  }

  return h(
    "div.door",
    h("img", { src: "console/icon.svg", alt: "" }),
    remark && h("p.note", { role: "alert" }, remark),
    heading(t("Sign in", "登录"), t("Run this where the personas live, and it opens the console:", "在人格所在的机器上运行这条命令，即可打开控制台：")),
    h("code", "memory-platform console"),
    h(
      "form",
      { onsubmit },
      field(t("Or paste a token", "或粘贴令牌"), token, t("Only this tab has it, until you close it.", "仅此标签页持有，关闭后即不再保留。")),
      trouble,
      h("button.primary", t("Sign in", "登录")),
    ),
  );
}
