// @ts-nocheck
// Requests to the host. They are plain ones, since iOS refuses WebSockets on a self-signed certificate.

const TIMEOUT_MS = 8000;
const SLOWEST_BYTES_A_MS = 10;
const RETRY_MS = { unreachable: 500, trouble: 2000 };
const HOSTS_OWN_TROUBLES = [503, 507];

/** The host has answered no, and would again. */
export class Refusal extends Error {
  constructor(status, text, isClosed) {
    super(text);
    this.status = status;
    /** The link has been withdrawn or revoked, so all that the browser keeps for it is to be deleted. */
    this.isClosed = isClosed;
  }

  /** The host knows nothing of the visit, as when it serves another study. */
  get isUnknown() {
    return this.status === 404;
  }

  /** The visit's session has ended, or its participant is forgotten. What is unsent is then deleted. */
  get isOver() {
    return this.status === 410;
  }
}

/** The host can't do it now, and has said why. */
class Trouble extends Error {}

/** Nothing has answered, or only a proxy. */
export class Unreachable extends Error {}

export const inWords = (error) => (error instanceof Unreachable ? "The host can't be reached. Check your connection, or try again later." : error.message);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(path, message, timeoutMs = TIMEOUT_MS, headers = {}) {
  const body = message instanceof Blob ? message : JSON.stringify(message);
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs + (body?.size ?? 0) / SLOWEST_BYTES_A_MS);
  let response, text;
  try {
    response = await fetch(path, { method: body ? "POST" : "GET", body, headers, signal: abort.signal });
    text = await response.text();
    if (response.ok) return JSON.parse(text);
  } catch {
    throw new Unreachable();
  } finally {
    clearTimeout(timer);
  }
  if (!response.headers.get("Content-Type")?.startsWith("text/plain")) throw new Unreachable();
  if (response.status < 500) throw new Refusal(response.status, text, response.headers.get("Gazekit-Link") === "closed");
  throw HOSTS_OWN_TROUBLES.includes(response.status) ? new Trouble(text) : new Unreachable();
}

/** Sends until the host has answered, with other than a refusal that `mayPass`. `message` is called anew for each try. */
export async function insist(path, message, onFailure, mayPass, headers) {
  for (;;) {
    try {
      return await request(path, message(), TIMEOUT_MS, headers);
    } catch (error) {
      if (error instanceof Refusal && !mayPass(error)) throw error;
      onFailure(error);
      await sleep(RETRY_MS[error instanceof Unreachable ? "unreachable" : "trouble"]);
    }
  }
}
