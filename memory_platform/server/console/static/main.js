// Draws the page that the URL names.

import { personaApi, unreachable } from "./api.js";
import { useCalendar } from "./calendar.js";
import { fill, h, keepingFocus } from "./dom.js";
import { drawFrame } from "./frame.js";
import { t } from "./language.js";
import { signInPage } from "./pages/sign-in.js";
import { asOfBar } from "./parts/as-of.js";
import { showDamage } from "./parts/damage.js";
import { heading } from "./parts/layout.js";
import { failure } from "./parts/region.js";
import { place, remember, withParameters } from "./place.js";
import { beginVisit, leaveVisit, settleScroll } from "./scrolling.js";
import { dropSession, isSignedIn, resume, signInWithCode } from "./session.js";

const PAGES = ["personas", "approvals", "spending"];
const PERSONA_PAGES = "life user search beliefs mood engine identity forecasts chat conversations privacy".split(" ");
// These are about one thing, whose number follows in the address.
const ITEM_PAGES = ["scene", "memory", "fact", "explain"];
const CHECKING_MS = 15_000;

const [main, alarms, when, page] = ["main", "alarms", "when", "page"].map((id) => document.getElementById(id));
let leaving = new AbortController();
let persona = null;
let drawnAt = null;

async function draw(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  leaveVisit();
  beginVisit();
  document.querySelector("dialog")?.close();
  main.setAttribute("aria-busy", "true");
  const typed = event?.detail?.keepsTyping ? [...page.querySelectorAll("input[id]:not([type=checkbox]), textarea[id]")] : [];
  const content = await contentAt(place(), signal).catch(problem);
  if (signal.aborted) return;
  const { path } = place();
  keepingFocus(() => {
    drawFrame(persona);
    const bar = persona && asOfBar(persona);
    if (when.firstChild !== bar) fill(when, bar);
    fill(page, content);
  });
  for (const { id, value } of typed) Object.assign(document.getElementById(id) ?? {}, { value });
  showDamage(alarms, persona);
  const title = page.querySelector("h1");
  document.title = [title.textContent, persona?.name, "memory-platform"].filter(Boolean).join(" · ");
  if (drawnAt !== null && drawnAt !== path) {
    scrollTo(0, 0);
    title.focus({ preventScroll: true });
  }
  drawnAt = path;
  await settleScroll(page, signal);
  if (!signal.aborted) main.removeAttribute("aria-busy");
}

async function contentAt(here, signal) {
  if (![persona?.id, persona?.name].includes(here.persona)) persona = null;
  const trouble = await enter(here);
  if (!isSignedIn()) {
    persona = null;
    return signInPage(trouble);
  }
  const calendar = here.persona ? await personaApi(here.persona, here.parameters.as_of).view("calendar") : null;
  if (signal.aborted) return null;
  useCalendar((persona = calendar));
  if (!isPage(here)) return problem({ status: 404 });
  // The server has just answered. A browser never asks again for a module that it once failed to load.
  const module = await import(`./pages/${here.page}.js`).catch(unreachable);
  const api = calendar && personaApi(calendar.id, calendar.as_of);
  return module.default({ ...place(), persona, api, signal });
}

function isPage({ persona: name, page: wanted, item }) {
  if (!name) return PAGES.includes(wanted);
  if (item === undefined) return PERSONA_PAGES.includes(wanted);
  return [...ITEM_PAGES, "life"].includes(wanted) && /^[1-9]\d{0,14}$/.test(item);
}

// Returns what went wrong, if a code or a token was refused.
async function enter({ persona: name, parameters: { code } }) {
  if (code) remember({ code: null }, { replace: true });
  try {
    if (code) await signInWithCode(code);
    // A persona's calendar tries the token anyway.
    else if (!isSignedIn() || !name) await resume();
  } catch (error) {
    if (error.status !== 401) throw error;
    if (code && sessionStorage.getItem("token")) return enter(place());
    if (code) return t("That link has been used, or has expired.", "该链接已用过或已过期。");
  }
  return null;
}

function problem(error) {
  const home = h("p", h("a", { href: "#/" }, t("Back to the personas", "返回人格列表")));
  const now = place().parameters.as_of && h("p", h("a", { href: withParameters({ as_of: null }) }, t("Try it without the date", "去掉日期再试")));
  const explained = t("The address is mistyped, or what it led to is gone or isn't open to this token.", "地址有误，或它指向的内容已不存在，或此令牌无权查看。");
  if ([400, 404].includes(error.status)) return [heading(t("There is no such page", "没有这个页面"), explained), now, home];
  return [heading(t("This page can't be shown", "无法显示此页")), failure(error, draw), home];
}

const redrawFrame = () => keepingFocus(() => drawFrame(persona));

// A token that is revoked ends a page that is only being looked at, too. Any other failure can wait for the next click.
function checkSession() {
  if (isSignedIn() && !document.hidden) resume().catch(() => {});
}

addEventListener("hashchange", draw);
// A link to the present page changes no URL, but the reader expects it afresh.
addEventListener("click", ({ target }) => target.closest?.("a")?.href === location.href && draw());
addEventListener("redraw", draw);
addEventListener("moved", () => (beginVisit(), redrawFrame()));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawFrame);
addEventListener("refused", () => {
  dropSession();
  sessionStorage.setItem("ended", "yes");
  draw();
});
document.addEventListener("visibilitychange", checkSession);
setInterval(checkSession, CHECKING_MS);
// The first page's code comes while the session is being checked.
if (isPage(place())) import(`./pages/${place().page}.js`).catch(() => {});
draw();
