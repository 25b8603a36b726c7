// Requests to the host. They are plain ones, since iOS refuses WebSockets on a self-signed certificate.

const TIMEOUT_MS = 8000;
const RETRY_MS = 500;

/** The host has answered no, and would again. */
export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(path, message, timeoutMs = TIMEOUT_MS) {
  const body = message instanceof Blob ? message : JSON.stringify(message);
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  try {
    const response = await fetch(path, { method: body ? "POST" : "GET", body, signal: abort.signal });
    if (response.ok) return await response.json();
    const text = await response.text();
    throw response.status < 500 ? new Refusal(response.status, text) : new Error(text, { cause: "host" });
  } finally {
    clearTimeout(timer);
  }
}

/** Sends until the host has answered. `message` is called anew for each try. */
export async function insist(path, message, onFailure) {
  for (;;) {
    try {
      return await request(path, message());
    } catch (error) {
      if (error instanceof Refusal) throw error;
      onFailure?.(error);
      await sleep(RETRY_MS);
    }
  }
}
