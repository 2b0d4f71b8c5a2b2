// The side bar: navigation, language, theme and session.

import { fill, h } from "./dom.js";
import { switchLanguage, t } from "./language.js";
import { toast } from "./parts/dialog.js";
import { place, redraw, within } from "./place.js";
import { isAuditor, isSignedIn, mayDecide, mayWrite, signOut } from "./session.js";

const PARENTS = { scene: "life", memory: "search", explain: "chat" };

const personaPages = () => ({
  life: t("Life", "生平"),
  search: t("Search", "搜索"),
  beliefs: t("Beliefs", "信念"),
  mood: t("Mood", "情绪"),
  engine: t("Engine", "引擎"),
  identity: t("Identity", "身份"),
  forecasts: t("Forecasts", "预测"),
  chat: t("Chat", "对话"),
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
      preference("language", t("中文", "English"), switchLanguage, t("zh-CN", "en")),
      preference("theme", isDark() ? t("Light", "浅色") : t("Dark", "深色"), switchTheme),
      isSignedIn() && preference("sign-out", t("Sign out", "退出"), () => signOut().catch((e) => toast(e.message))),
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

function preference(id, label, change, lang) {
  return h("button.plain", { id, lang, onclick: () => Promise.resolve(change()).then(redraw) }, label);
}

const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
const isDark = () => (localStorage.getItem("theme") ?? systemTheme()) === "dark";

function switchTheme() {
  const theme = isDark() ? "light" : "dark";
  if (theme === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", theme);
}
