// A session is one tab's token. No tab ever gives its token to another, so none can gain another's rights.

import { send } from "./api.js";

// It carries only the id of a token that has signed out, which ends the tabs that were duplicated with it.
const signOuts = new BroadcastChannel("signed-out");
let rights = null;

export const isSignedIn = () => rights !== null;
export const mayDecide = () => rights?.scope === "admin";
export const mayWrite = () => isSignedIn() && rights.scope !== "read";
export const isAuditor = () => Boolean(rights?.auditor);

signOuts.addEventListener("message", ({ data }) => data === rights?.id && dispatchEvent(new Event("refused")));

export async function signIn(token) {
  const granted = await (await send("GET", "console/session", { token })).json();
  if (token !== sessionStorage.getItem("token")) dropSession();
  rights = granted;
  sessionStorage.setItem("token", token);
}

export async function signInWithCode(code) {
  await signIn((await (await send("POST", "console/session", { token: code })).json()).token);
}

// Asks the server whether the tab's token still holds.
export async function resume() {
  const token = sessionStorage.getItem("token");
  if (!token) return;
  const granted = await (await send("GET", "console/session", { token })).json();
  if (token === sessionStorage.getItem("token")) rights = granted;
}

// The tab is signed out at once, even if the server can't be told.
export function signOut() {
  const told = send("DELETE", "console/session");
  signOuts.postMessage(rights.id);
  dropSession();
  return told;
}

// Drafts and receipts go with the token.
export function dropSession() {
  rights = null;
  sessionStorage.clear();
}

// What the tab keeps through reloads. Null takes it away.
export const kept = (name) => JSON.parse(sessionStorage.getItem(`kept:${name}`));

export function keep(name, value) {
  if (value === null) sessionStorage.removeItem(`kept:${name}`);
  else if (isSignedIn()) sessionStorage.setItem(`kept:${name}`, JSON.stringify(value));
}
