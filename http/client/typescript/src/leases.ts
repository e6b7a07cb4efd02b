import { FinalError, OnsetError, RetryAfterError } from "./errors.js";
import { encode } from "./json.js";
import type { Request, Transport } from "./transport.js";
import type { Claim, Claimed, Extension, Held, Item, Receipt, StepResult } from "./types.js";

/** The most leases that one request names. */
export const maxLeases = 2000;

const claimWaitMs = 20_000;
/** A worker repeats its calls without end, and logs a warning each time that this patience runs out. */
const patienceMs = 5000;
/** The longest delay that the server accepts. */
const longestDelayMs = 30 * 24 * 3600 * 1000;

/** A step's result. It is encoded at once, so that an output which cannot be encoded fails only its own step. */
export interface Result {
  held: Held;
  json: string;
}

export function succeeded(held: Held, output: unknown): Result {
  const result: Omit<StepResult, "output"> & { output: unknown } = { ...held, status: "succeeded", output };
  return { held, json: encode(result) };
}

export function failed(held: Held, message: string, thrown?: unknown): Result {
  const result: StepResult = { ...held, status: "failed", error: message.slice(0, 8192).toWellFormed() };
  if (thrown instanceof FinalError) result.final = true;
  if (thrown instanceof RetryAfterError && thrown.delayMs > 0) {
    result.retry_after = `${Math.ceil(Math.min(thrown.delayMs, longestDelayMs))}ms`;
  }
  return { held, json: encode(result) };
}

/** The three calls of the worker protocol. */
export class Leases {
  constructor(private readonly transport: Transport) {}

  async claim(
    wanted: Omit<Claim, "wait" | "lease">,
    leaseMs: number,
    signal: AbortSignal,
  ): Promise<Array<Item & Held>> {
    const claim: Claim = { ...wanted, wait: `${claimWaitMs}ms`, lease: `${leaseMs}ms` };
    const claimed = await this.#post<Claimed>("claim", encode(claim), { signal, timeoutMs: 2 * claimWaitMs });
    return claimed.items as Array<Item & Held>; // Only the body of a delivery has no lease.
  }

  /** Stores results, and returns the leases that were lost. */
  complete(results: Result[], signal: AbortSignal): Promise<Held[]> {
    const body = `{"results":[${results.map((result) => result.json).join(",")}]}`;
    const leases = results.map((result) => result.held);
    return lostOf(leases, this.#post("complete", body, { signal }));
  }

  /** Makes leases end some time from now, and returns those that were lost. It tries for about `withinMs`. */
  extend(leases: Held[], leaseMs: number, withinMs: number): Promise<Held[]> {
    const extension: Extension = { leases, lease: `${leaseMs}ms` };
    return lostOf(leases, this.#post("extend", encode(extension), { patienceMs: withinMs, timeoutMs: withinMs }));
  }

  #post<Reply>(action: string, body: string, options: Partial<Request>): Promise<Reply> {
    return this.transport.send({ method: "POST", path: ["runs", action], body, keyless: true, patienceMs, ...options });
  }
}

async function lostOf(all: Held[], receipt: Promise<Receipt>): Promise<Held[]> {
  try {
    return (await receipt).refused;
  } catch (error) {
    if (error instanceof OnsetError && error.code === "stale_lease") return all;
    throw error;
  }
}
