// Requests to the server. URLs are relative, so that the page also works under a prefix.

const TOKEN = `knowgraft-token:${location.pathname}`;

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

/** A header holds bytes, and the server expects UTF-8. */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function send(route, query, { headers = {}, ...options } = {}) {
  if (hasToken()) headers.Authorization = `Bearer ${asBytes(sessionStorage.getItem(TOKEN))}`;
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const address = given.length ? `${route}?${new URLSearchParams(given)}` : route;
  const response = await fetch(address, { headers, ...options }).catch(() => {
    throw new Error("The server does not answer. Your corrections are safe in this browser.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const problem = new Error(body.detail ?? `The server answered with status ${response.status}.`);
  throw Object.assign(problem, { status: response.status });
}

export const get = (route, query = {}) => send(route, query);

export const upload = (file, reading) =>
  send("upload", { name: file.name, ...reading }, { method: "POST", body: file });

/** Post one input, and return its output. */
export async function ask(route, input, more = {}) {
  const body = JSON.stringify({ inputs: [input], ...more });
  const headers = { "Content-Type": "application/json" };
  return (await send(route, {}, { method: "POST", headers, body })).outputs[0];
}
