// Requests to the JSON API.

/** Resolves to the answer. It throws an error whose status is 0 if no answer came. */
export async function request(method, path, body) {
  const upload = body instanceof FormData;
  let response, text;
  try {
    response = await fetch(`api/${path}`, {
      method,
      headers: body && !upload ? { "Content-Type": "application/json" } : {},
      body: upload ? body : JSON.stringify(body),
      signal: upload ? null : AbortSignal.timeout(45_000),
      redirect: "manual",
    });
    text = await response.text();
  } catch {
    throw failure(0, "There is no connection.");
  }
  // The API never redirects, so this is the way to a sign-in page.
  if (response.type === "opaqueredirect") throw failure(401, "You are not signed in.");
  const answer = response.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : {};
  if (!response.ok) throw failure(response.status, answer.error ?? `The server answered with error ${response.status}.`);
  return answer;
}

const failure = (status, message) => Object.assign(new Error(message), { status });

export const backOff = (failures) => pause(Math.min(500 * 2 ** failures, 15_000) * (0.5 + Math.random() / 2));

/** Waits, but only until the user or the network is back. */
export function pause(ms) {
  const waiting = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, ms);
    for (const name of ["online", "visibilitychange"]) addEventListener(name, resolve, { signal: waiting.signal });
  }).finally(() => waiting.abort());
}
