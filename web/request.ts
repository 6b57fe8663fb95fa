// Requests to the review's server. Routes are relative to the page, whose address holds the token.
import type { Failure, Undelivered } from "./api";

/** `status` is 0 where the server did not answer. */
export class RequestError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly undelivered: Undelivered | null = null,
  ) {
    super(message);
  }
}

/** A GET, or with `body` a POST of it as JSON. Anything but a 200 throws a `RequestError`. */
export async function send(route: string, body?: unknown, init: RequestInit = {}): Promise<Response> {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(route, body === undefined ? init : { ...post, ...init }).catch((error: unknown) => {
    throw init.signal?.aborted ? error : new RequestError("The review's server does not answer.", 0);
  });
  if (response.ok) return response;
  const failure: Partial<Failure> = await response.json().catch(() => ({}));
  const message = failure.error ?? `The review's server answered ${response.status}.`;
  throw new RequestError(message, response.status, failure.undelivered);
}

/** `send`, with the answer read as JSON. */
export async function request<Answer>(route: string, body?: unknown, init?: RequestInit): Promise<Answer> {
  return (await send(route, body, init)).json();
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));
