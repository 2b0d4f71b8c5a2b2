// Calling the server. The token travels in a header and never in a cookie, so no other site can borrow it.

import { t } from "./language.js";

export class ApiError extends Error {
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function query(parameters = {}) {
  const given = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(given.filter(([, value]) => value != null && value !== "" && value !== false));
  return text.size ? `?${text}` : "";
}

export async function send(method, path, { body, headers, signal, token = sessionStorage.getItem("token") } = {}) {
  const response = await fetch(`api/${path}`, {
    method,
    signal,
    credentials: "omit",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body),
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && token === sessionStorage.getItem("token")) dispatchEvent(new Event("refused"));
  const failure = await response.json().catch(() => null);
  // Any other body is a proxy's, with nothing behind it.
  if (!failure?.error) unreachable();
  const stale = t("This has changed since the page was loaded, so nothing was done.", "页面加载之后内容已有变化，因此没有执行。");
  throw new ApiError(response.status, failure.error.code === "stale" ? stale : failure.error.message, failure.error.code);
}

export function unreachable() {
  const remedy = t("The server doesn't answer. Start it with: ", "服务器没有响应。启动命令：");
  throw new ApiError(0, `${remedy}memory-platform console`);
}

const json = (response) => (response.status === 204 ? null : response.json().catch(unreachable));

export const get = (path, parameters) => send("GET", path + query(parameters)).then(json);

// `get` and `post` reach the public API. `view` and `decide` reach the console's own routes, and every view is `asOf`.
export function personaApi(id, asOf) {
  const base = `personas/${encodeURIComponent(id)}`;
  return {
    id,
    base,
    get: (path, parameters) => get(`${base}/${path}`, parameters),
    view: (path, parameters) => get(`console/${base}/${path}`, { as_of: asOf, ...parameters }),
    post: (path, body) => send("POST", `${base}/${path}`, { body }).then(json),
    decide: (path, body) => send("POST", `console/${base}/${path}`, { body }).then(json),
  };
}

// Yields the value of each server-sent event.
export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read().catch(unreachable)).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((each) => each.startsWith("data: {"))) yield JSON.parse(line.slice(6));
  }
}
