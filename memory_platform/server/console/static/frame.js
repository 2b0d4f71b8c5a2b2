// The side bar: navigation, language, theme and session.

import { fill, h, keepingFocus } from "./dom.js";
import { switchLanguage, t } from "./language.js";
import { toast } from "./parts/dialog.js";
import { place, redraw, within } from "./place.js";
import { isAuditor, isSignedIn, mayDecide, mayWrite, signOut } from "./session.js";

const PARENTS = { scene: "life", memory: "search", fact: "beliefs", explain: "chat", conversations: "chat" };

const personaPages = () => ({
  life: t("Life", "生平"),
  user: t("User", "用户"),
  search: t("Search", "搜索"),
  beliefs: t("Beliefs", "信念"),
  mood: t("Mood", "情绪"),
  engine: t("Engine", "引擎"),
  identity: t("Identity", "身份"),
  forecasts: t("Forecasts", "预测"),
  chat: t("Chat", "对话"),
  privacy: t("Privacy", "隐私"),
});

export function drawFrame(persona) {
  document.documentElement.lang = t("en", "zh-CN");
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
  fill(
    document.getElementById("side"),
    h("button.skip", { onclick: () => document.querySelector("h1").focus() }, t("Skip to the content", "跳到正文")),
    h("a.brand", { href: "#/" }, h("img", { src: "console/icon.svg", alt: "" }), "memory-platform"),
    isSignedIn() && navigation(persona),
    h(
      "div.preferences",
      isSignedIn() && h("p.small", signedInAs()),
      preference("language", t("中文", "English"), changeLanguage, t("zh-CN", "en")),
      preference("theme", isDark() ? t("Light", "浅色") : t("Dark", "深色"), () => switchTheme(persona)),
      isSignedIn() && preference("sign-out", t("Sign out", "退出"), leave),
    ),
  );
}

function navigation(persona) {
  const { page } = place();
  const entry = (name, label, href) =>
    h("a", { href, id: `to-${name}`, "aria-current": name === (PARENTS[page] ?? page) && "page" }, label);
  return [
    h(
      "nav",
      { "aria-label": t("All personas", "全部人格") },
      entry("personas", t("Personas", "人格"), "#/"),
      entry("approvals", t("Approvals", "审批"), "#/approvals"),
      entry("spending", t("Spending", "用量"), "#/spending"),
    ),
    persona &&
      h(
        "nav.own",
        { "aria-label": persona.name },
        h("p.who", persona.name),
        Object.entries(personaPages()).map(([name, label]) => entry(name, label, within(name))),
      ),
  ];
}

function signedInAs() {
  if (mayDecide()) return t("Signed in as an admin", "以管理员身份登录");
  if (mayWrite()) return t("May read and write", "可读写");
  return isAuditor() ? t("Auditor, read only", "审计员，只读") : t("Read only", "只读");
}

const preference = (id, label, onclick, lang) => h("button.plain", { id, lang, onclick }, label);

function changeLanguage() {
  switchLanguage();
  redraw({ keepsTyping: true });
}

function leave() {
  const untold = t("This tab is signed out, but the server couldn't be told. See: ", "此标签页已退出，但未能通知服务器。请查看：");
  signOut().catch((error) => error.status !== 401 && toast(`${untold}memory-platform token list`));
  redraw();
}

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
const isDark = () => (localStorage.getItem("theme") ?? systemTheme()) === "dark";

function switchTheme(persona) {
  const theme = isDark() ? "light" : "dark";
  if (theme === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", theme);
  keepingFocus(() => drawFrame(persona));
}
