// Requests to the server. URLs are relative, so that the page also works under a prefix.

const TOKEN = `knowgraft-token:${location.pathname}`;

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

/** A header holds bytes, and the server expects UTF-8. */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** A list in `query` repeats its name. Empty values are left out. */
async function send(route, query, { headers = {}, ...options } = {}) {
  if (hasToken()) headers.Authorization = `Bearer ${asBytes(sessionStorage.getItem(TOKEN))}`;
  const given = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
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

export const post = (route, body) =>
  send(
    route,
    {},
    { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) },
  );

export const postFile = (route, file, query = {}) =>
  send(route, { name: file.name, ...query }, { method: "POST", body: file });
