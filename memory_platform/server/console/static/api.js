// Calling the server. The token travels in a header and never in a cookie, so no other site can borrow it.

import { t } from "./language.js";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function query(parameters = {}) {
  const given = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(given.filter(([, value]) => value != null && value !== "" && value !== false));
  return text.size ? `?${text}` : "";
}

export async function send(method, path, { body, headers, token = sessionStorage.getItem("token") } = {}) {
  const response = await fetch(`api/${path}`, {
    method,
    credentials: "omit",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body),
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && token === sessionStorage.getItem("token")) dispatchEvent(new Event("refused"));
  const failure = await response.json().catch(() => null);
  throw new ApiError(response.status, failure?.error?.message ?? `${response.status} ${response.statusText}`);
}

export function unreachable() {
  const remedy = t("The server doesn't answer. Start it with: ", "服务器没有响应。启动命令：");
  throw new ApiError(0, `${remedy}memory-platform console`);
}

export const get = async (path, parameters) => (await send("GET", path + query(parameters))).json();

// `get` and `post` reach the public API, and `view` the console's own routes.
export function personaApi(id) {
  const base = `personas/${encodeURIComponent(id)}`;
  return {
    base,
    get: (path, parameters) => get(`${base}/${path}`, parameters),
    view: (path, parameters) => get(`console/${base}/${path}`, parameters),
    async post(path, body = {}) {
      const response = await send("POST", `${base}/${path}`, { body });
      return response.status === 204 ? null : response.json();
    },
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
