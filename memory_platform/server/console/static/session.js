// The token lives as long as the tab. A new tab asks the open ones for it, so that nothing lasting is stored.

import { send } from "./api.js";

const ANSWER_MS = 150;
const tabs = new BroadcastChannel("session");
let rights = null;

export const isSignedIn = () => rights !== null;
export const mayDecide = () => rights.scope === "admin";
export const mayWrite = () => rights.scope !== "read";
export const isAuditor = () => rights.auditor;

tabs.addEventListener("message", ({ data }) => {
  if (data.asking && rights) tabs.postMessage({ token: sessionStorage.getItem("token") });
});

export async function signIn(token) {
  rights = await (await send("GET", "console/session", { token })).json();
  sessionStorage.setItem("token", token);
}

export async function signInWithCode(code) {
  await signIn((await (await send("POST", "console/session", { token: code })).json()).token);
}

export async function resume() {
  const token = sessionStorage.getItem("token") ?? (await askOtherTabs());
  if (token) await signIn(token);
}

export async function signOut() {
  await send("DELETE", "console/session").finally(dropSession);
}

export function dropSession() {
  rights = null;
  sessionStorage.removeItem("token");
}

function askOtherTabs() {
  return new Promise((resolve) => {
    tabs.onmessage = ({ data }) => data.token && resolve(data.token);
    tabs.postMessage({ asking: true });
    setTimeout(resolve, ANSWER_MS);
  });
}
