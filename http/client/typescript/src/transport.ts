import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { OnsetError, UnreachableError } from "./errors.js";
import { decode } from "./json.js";
import type { Item, Problem } from "./types.js";

const firstPauseMs = 50;
const longestPauseMs = 2000;

/** The step whose handler is running. Its writes count as caused by its run, and belong to its trace. */
export const currentStep = new AsyncLocalStorage<Item>();

export interface CallOptions {
  /** Makes a write take effect once even if another process repeats it. By default, each write has a random key. */
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export interface Timing {
  /** How long a request is retried. Default: 30 seconds. */
  patienceMs?: number;
  /** How long one attempt waits for a silent server. Default: 60 seconds. */
  timeoutMs?: number;
}

export interface Request extends CallOptions, Timing {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** The segments after /v1, not yet escaped. */
  path: string[];
  query?: object;
  body?: string;
  /** The request is safe to repeat, so an idempotency key would only make the log longer. */
  keyless?: boolean;
}

interface Answer {
  status: number;
  retryAfter: number;
  body: string;
}

/**
 * Sends requests, and repeats those that meet a temporary failure under one idempotency key.
 *
 * It does not use `fetch`, which would read the record id `..` as a step up in the path.
 */
export class Transport {
  readonly #url: URL;
  readonly #key: string;
  readonly #timing: Timing;
  readonly #agent: http.Agent | undefined;

  constructor(url: string, key: string, timing: Timing, agent?: http.Agent) {
    if (!URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) {
      throw new TypeError(`"${url}" is not a server's address; write it like http://127.0.0.1:8080`);
    }
    this.#url = new URL(url);
    this.#key = key.trim();
    this.#timing = timing;
    this.#agent = agent;
  }

  async send<Reply>(request: Request): Promise<Reply> {
    const options = this.#options(request);
    const body = Buffer.from(request.body ?? "");
    const deadline = performance.now() + (request.patienceMs ?? this.#timing.patienceMs ?? 30_000);
    for (let backoff = firstPauseMs; ; backoff = Math.min(2 * backoff, longestPauseMs)) {
      request.signal?.throwIfAborted();
      try {
        return readReply(await this.#attempt(options, body)) as Reply;
      } catch (error) {
        request.signal?.throwIfAborted();
        const asked = error instanceof OnsetError ? error.retryAfter * 1000 : 0;
        const pause = asked || backoff * (0.7 + 0.6 * Math.random()); // The pauses vary, so that clients spread out.
        if (!isTemporary(error) || performance.now() + pause > deadline) throw error;
        await pauseFor(pause, request.signal);
      }
    }
  }

  #options(request: Request): http.RequestOptions {
    const headers: http.OutgoingHttpHeaders = {
      Authorization: `Bearer ${this.#key}`,
      "Content-Type": "application/json",
    };
    if (!request.keyless) {
      // Node sends a header as Latin-1, and the other clients send the key's UTF-8.
      headers["Idempotency-Key"] = Buffer.from(request.idempotencyKey || randomUUID()).toString("latin1");
    }
    const step = currentStep.getStore();
    if (step && request.method !== "GET") headers["Onset-Run"] = step.run;
    if (step?.traceparent) headers.traceparent = step.traceparent;
    if (step?.tracestate) headers.tracestate = step.tracestate;

    const given = Object.entries(request.query ?? {}).filter(([, value]) => value !== undefined);
    const query = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
    return {
      method: request.method,
      path: `${this.#url.pathname.replace(/\/+$/, "")}/v1/${request.path.map(escapeSegment).join("/")}${query}`,
      headers,
      agent: this.#agent,
      signal: request.signal,
      timeout: request.timeoutMs ?? this.#timing.timeoutMs ?? 60_000,
    };
  }

  #attempt(options: http.RequestOptions, body: Buffer): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const fail = (cause: Error) => {
        reject(new UnreachableError(`the server cannot be reached at ${this.#url.origin}: ${cause}`, { cause }));
      };
      const outgoing = (this.#url.protocol === "https:" ? https : http).request(this.#url, options, (response) => {
        const status = response.statusCode ?? 0;
        const retryAfter = Number(response.headers["retry-after"]) || 0;
        text(response).then((body) => resolve({ status, retryAfter, body }), fail);
      });
      outgoing.on("timeout", () => outgoing.destroy(new Error(`no answer within ${options.timeout} ms`)));
      outgoing.on("error", fail).end(body);
    });
  }
}

/** Waits for a time, or until the signal aborts. */
export async function pauseFor(ms: number, signal?: AbortSignal): Promise<void> {
  await sleep(ms, undefined, { signal }).catch(() => {});
}

/** Escapes dots too, because a proxy could read `..` as a step up in the path. */
function escapeSegment(segment: string): string {
  return encodeURIComponent(segment).replaceAll(".", "%2E");
}

function isTemporary(error: unknown): boolean {
  return error instanceof UnreachableError || (error instanceof OnsetError && error.temporary);
}

/** A redirect is an error, because following it could turn a write into a GET that passes for success. */
function readReply({ status, retryAfter, body }: Answer): object {
  const reply = decodeObject(body);
  if (reply && status < 300) return reply;
  if (reply && "code" in reply && "detail" in reply)
    throw new OnsetError({ ...(reply as Problem), status }, retryAfter);
  const detail = `the answer was ${status}, and not one of Onset's; check the server's address`;
  throw new OnsetError({ title: "Unexpected answer", status, code: "", detail }, retryAfter);
}

function decodeObject(body: string): object | null {
  try {
    const value = decode(body);
    return typeof value === "object" ? value : null;
  } catch {
    return null;
  }
}
