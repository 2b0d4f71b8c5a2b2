// Draws the page that the URL names.

import { get, personaApi } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";
import { drawFrame } from "./frame.js";
import { t } from "./language.js";
import { signInPage } from "./pages/sign-in.js";
import { heading } from "./parts/layout.js";
import { failure } from "./parts/region.js";
import { place, remember } from "./place.js";
import { dropSession, isSignedIn, resume, signInWithCode } from "./session.js";

const PAGES = ["personas", "approvals"];
const PERSONA_PAGES = "life scene memory search beliefs mood engine identity forecasts chat explain".split(" ");

const main = document.getElementById("main");
let leaving = new AbortController();
let persona = null;
let drawnAt = null;

async function draw() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.querySelector("dialog")?.close();
  main.setAttribute("aria-busy", "true");
  const content = await contentAt(place(), signal).catch((error) => problem(failure(error, draw)));
  if (signal.aborted) return;
  const { path } = place();
  keepingFocus(() => {
    drawFrame(persona);
    fill(main, content);
  });
  const title = main.querySelector("h1");
  document.title = [title.textContent, persona?.name, "memory-platform"].filter(Boolean).join(" · ");
  if (drawnAt !== null && drawnAt !== path) {
    scrollTo(0, 0);
    title.focus({ preventScroll: true });
  }
  drawnAt = path;
  main.removeAttribute("aria-busy");
  main.querySelector(".wanted")?.scrollIntoView({ block: "center" });
}

async function contentAt(here, signal) {
  const trouble = await enter(here.parameters.code);
  if (!here.persona || !isSignedIn() || ![persona?.id, persona?.name].includes(here.persona)) persona = null;
  if (!isSignedIn()) return signInPage(trouble);
  if (!(here.persona ? PERSONA_PAGES : PAGES).includes(here.page)) {
    return problem(h("p", t("There is no such page.", "没有这个页面。")));
  }
  const api = here.persona && personaApi(here.persona);
  const [page, found] = await Promise.all([import(`./pages/${here.page}.js`), api && (persona ?? get(api.base))]);
  if (signal.aborted) return null;
  persona = found;
  return page.default({ ...place(), persona, api, signal });
}

// Returns what went wrong, if a code or a token was refused.
async function enter(code) {
  if (code) remember({ code: null }, { replace: true });
  try {
    if (code) await signInWithCode(code);
    else if (!isSignedIn()) await resume();
  } catch (error) {
    if (error.status !== 401) throw error;
    if (code && sessionStorage.getItem("token")) return enter();
    if (code) return t("That link has been used, or has expired.", "该链接已用过或已过期。");
  }
  return null;
}

function problem(detail) {
  const home = h("p", h("a", { href: "#/" }, t("Back to the personas", "返回人格列表")));
  return [heading(t("This page can't be shown", "无法显示此页")), detail, home];
}

const redrawFrame = () => keepingFocus(() => drawFrame(persona));

addEventListener("hashchange", draw);
// A link to the present page changes no URL, but the reader expects it afresh.
addEventListener("click", ({ target }) => target.closest?.("a")?.href === location.href && draw());
addEventListener("redraw", draw);
addEventListener("moved", redrawFrame);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawFrame);
addEventListener("refused", () => {
  dropSession();
  sessionStorage.setItem("ended", "yes");
  draw();
});
draw();
