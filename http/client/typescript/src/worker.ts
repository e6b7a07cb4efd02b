import { setImmediate as nextTurn } from "node:timers/promises";
import { inspect } from "node:util";
import { FinalError, OnsetError, RetryAfterError, UnreachableError } from "./errors.js";
import type { Json } from "./json.js";
import { failed, Leases, maxLeases, type Result, succeeded } from "./leases.js";
import { currentStep, pauseFor, type Transport } from "./transport.js";
import type { Held, Item } from "./types.js";

/** A piece of work. `Data` is the type of the record that caused the run, and `Input` that of the run's input. */
export type Step<Data = Json, Input = Json> = Omit<Item, "record" | "input"> & { record: Data; input: Input };

/**
 * Carries out a step, and returns its output. An error fails the step, and `FinalError` and `RetryAfterError` say
 * what follows.
 *
 * The signal aborts when the lease is lost, the run is cancelled, or the grace period ends. Whatever the handler
 * returns after that is dropped.
 */
export type Handler<Data = Json, Input = Json> = (step: Step<Data, Input>, signal: AbortSignal) => unknown;

export interface WorkOptions {
  /** Steps at a time. Default: 1. */
  concurrency?: number;
  /** How soon the steps of a dead worker go to another worker. Default: 30 seconds. */
  leaseMs?: number;
  /** How long steps may go on after a stop. Default: 30 seconds. */
  graceMs?: number;
  /** Stops the worker. By default, SIGINT and SIGTERM stop it. */
  signal?: AbortSignal;
  /** Default: `console`. */
  logger?: Pick<Console, "warn" | "error">;
}

const shortestLeaseMs = 10;
/** The longest time that a timer can wait. */
const longestTimerMs = 2 ** 31 - 1;
/** A claim is not abandoned before this age, because its answer may be on the way with leased steps. */
const youngClaimMs = 2000;
/** How long a handler has to return after the grace period. */
const unwindMs = 3000;
const reportLength = 8 << 20;
const lostLease = "the run was cancelled, the step timed out, or its lease was lost";

export async function work(transport: Transport, queue: string, handle: Handler, options: WorkOptions = {}) {
  const worker = new Worker(new Leases(transport), queue, handle, options);
  if (options.signal) return worker.run(options.signal);

  const stop = new AbortController();
  const unlisten = () => process.off("SIGINT", onSignal).off("SIGTERM", onSignal);
  const onSignal = () => {
    unlisten(); // A second signal then ends the process at once.
    stop.abort();
  };
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
  await worker.run(stop.signal).finally(unlisten);
}

/** The state of one call of `work`. A step keeps its slot and its lease until its result is stored. */
class Worker {
  readonly #concurrency: number;
  readonly #leaseMs: number;
  readonly #graceMs: number;
  readonly #logger: Pick<Console, "warn" | "error">;

  /** The steps that have a slot, by lease id. */
  readonly #slots = new Map<string, { held: Held; cancel: AbortController }>();
  readonly #unreported: Result[] = [];
  readonly #ended = new AbortController();
  #running = 0;
  #reporting = false;
  #graceOver = false;
  /** Wakes `#until`, which only `run` waits in. */
  #wake = () => {};

  constructor(
    private readonly leases: Leases,
    private readonly queue: string,
    private readonly handle: Handler,
    { concurrency = 1, leaseMs = 30_000, graceMs = 30_000, logger = console }: WorkOptions,
  ) {
    if (!Number.isInteger(concurrency) || concurrency < 1) throw new RangeError("concurrency must be 1 or more");
    if (!(graceMs >= 0)) throw new RangeError("graceMs must be 0 or more");
    this.#concurrency = concurrency;
    this.#leaseMs = Math.max(Math.round(leaseMs), shortestLeaseMs);
    this.#graceMs = graceMs;
    this.#logger = logger;
  }

  async run(stop: AbortSignal): Promise<void> {
    const wake = () => this.#wake();
    stop.addEventListener("abort", wake);
    const heartbeats = this.#keepAlive();
    try {
      await this.#claimUntil(stop);
    } finally {
      stop.removeEventListener("abort", wake);
      await this.#drain();
      this.#ended.abort();
      await heartbeats;
      await this.#extend(shortestLeaseMs); // This hands back the steps that did not finish.
    }
  }

  async #claimUntil(stop: AbortSignal): Promise<void> {
    for (;;) {
      await this.#until(() => stop.aborted || this.#slots.size < this.#concurrency);
      if (stop.aborted) return;
      try {
        const steps = await this.#claim(stop);
        for (const step of steps) void this.#perform(step);
        if (steps[0]?.alone) await this.#until(() => stop.aborted || this.#slots.size === 0);
      } catch (error) {
        if (stop.aborted) return;
        if (!isOutage(error)) throw error;
        this.#logger.warn(`could not claim from ${this.queue}, and will try again: ${error}`);
        await pauseFor(1000, stop);
      }
    }
  }

  async #claim(stop: AbortSignal): Promise<Array<Item & Held>> {
    const abandon = new AbortController();
    const old = performance.now() + youngClaimMs;
    let timer: NodeJS.Timeout | undefined;
    const onStop = () => {
      timer = setTimeout(() => abandon.abort(), Math.max(0, old - performance.now()));
    };
    stop.addEventListener("abort", onStop);
    try {
      const max = Math.min(this.#concurrency - this.#slots.size, maxLeases);
      const busy = this.#slots.size > 0;
      return await this.leases.claim({ queue: this.queue, max, busy }, this.#leaseMs, abandon.signal);
    } finally {
      stop.removeEventListener("abort", onStop);
      clearTimeout(timer);
    }
  }

  async #perform(step: Item & Held): Promise<void> {
    const held = { run: step.run, lease: step.lease };
    const cancel = new AbortController();
    // An earlier attempt that still runs here has lost its lease, and must not go on beside this one.
    for (const earlier of step.attempt > 1 ? this.#slots.values() : []) {
      if (earlier.held.run === held.run) earlier.cancel.abort(new Error(lostLease));
    }
    this.#slots.set(held.lease, { held, cancel });
    this.#running++;
    let result: Result;
    try {
      result = succeeded(held, await currentStep.run(step, this.handle, step, cancel.signal));
    } catch (error) {
      if (error instanceof FinalError || error instanceof RetryAfterError) {
        // The handler means to fail, so a stack trace would say nothing.
        const message = error.message || error.name;
        const cause = error.cause instanceof Error ? ` (${error.cause})` : "";
        if (!cancel.signal.aborted) this.#logger.warn(`the step of run ${held.run} failed: ${message}${cause}`);
        result = failed(held, message, error);
      } else {
        if (!cancel.signal.aborted) this.#logger.error(`the step of run ${held.run} failed:`, error);
        result = failed(held, error instanceof Error ? String(error) : inspect(error), error);
      }
    }
    this.#running--;
    if (!cancel.signal.aborted) {
      this.#unreported.push(result);
      if (!this.#reporting) void this.#report();
    } else if (!this.#graceOver) {
      this.#slots.delete(held.lease); // The lease was lost. A step that a stop interrupted keeps its lease for now.
    }
    this.#wake();
  }

  /** Sends results in batches. Each batch holds the results that arrived while the previous batch was being sent. */
  async #report(): Promise<void> {
    this.#reporting = true;
    await nextTurn();
    while (this.#unreported.length > 0) {
      let length = 0;
      const end = this.#unreported.findIndex((result, i) => {
        length += result.json.length;
        return i === maxLeases || (i > 0 && length > reportLength);
      });
      const batch = this.#unreported.splice(0, end < 0 ? this.#unreported.length : end);
      await this.#complete(batch);
      for (const { held } of batch) this.#slots.delete(held.lease);
      this.#wake();
    }
    this.#reporting = false;
    this.#wake();
  }

  /** One invalid output makes the server refuse a whole batch, so a refused batch is halved until that one is alone. */
  async #complete(batch: Result[], replaced = false): Promise<void> {
    const ended = this.#ended.signal;
    for (;;) {
      try {
        for (const { run } of await this.leases.complete(batch, ended)) {
          this.#logger.warn(`the result of run ${run} was dropped, as its lease had been lost`);
        }
        return;
      } catch (error) {
        const [first] = batch;
        if (first && !replaced && error instanceof OnsetError && [400, 413, 422].includes(error.status)) {
          if (batch.length === 1) {
            return this.#complete([failed(first.held, `the worker's output was refused: ${error.message}`)], true);
          }
          await this.#complete(batch.slice(0, batch.length >> 1));
          return this.#complete(batch.slice(batch.length >> 1));
        }
        if (ended.aborted || !isOutage(error)) {
          return this.#logger.error(
            `${batch.length} results were not stored, so their steps will come again: ${error}`,
          );
        }
        this.#logger.warn(`could not report results, and will try again: ${error}`);
        await pauseFor(1000, ended);
      }
    }
  }

  async #keepAlive(): Promise<void> {
    for (;;) {
      await pauseFor(this.#leaseMs / 3, this.#ended.signal);
      if (this.#ended.signal.aborted) return;
      await this.#extend(this.#leaseMs);
    }
  }

  /** Renews every lease that is held, and cancels the steps whose leases were lost. */
  async #extend(leaseMs: number): Promise<void> {
    const all = Array.from(this.#slots.values(), (slot) => slot.held);
    const withinMs = Math.min(Math.max(this.#leaseMs / 3, 2000), 10_000);
    try {
      while (all.length > 0) {
        for (const { lease } of await this.leases.extend(all.splice(0, maxLeases), leaseMs, withinMs)) {
          this.#slots.get(lease)?.cancel.abort(new Error(lostLease));
        }
      }
    } catch (error) {
      this.#logger.warn(`could not extend the leases of ${this.queue}: ${error}`);
    }
  }

  async #drain(): Promise<void> {
    await this.#until(() => this.#running === 0, this.#graceMs);
    this.#graceOver = true;
    for (const { cancel } of this.#slots.values()) cancel.abort(new Error("the worker is stopping"));
    await this.#until(() => this.#running === 0, unwindMs);
    await this.#until(() => !this.#reporting, Math.min(this.#graceMs, this.#leaseMs) + 1000);
  }

  /** Waits until a condition holds, or until a time has passed. */
  async #until(holds: () => boolean, ms = Number.POSITIVE_INFINITY): Promise<void> {
    let late = false;
    const expire = () => {
      late = true;
      this.#wake();
    };
    const timer = ms <= longestTimerMs ? setTimeout(expire, ms) : undefined;
    while (!late && !holds()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    clearTimeout(timer);
  }
}

/** Reports whether a failure is an outage, and not a refusal. */
function isOutage(error: unknown): boolean {
  return error instanceof UnreachableError || (error instanceof OnsetError && (error.temporary || error.status >= 500));
}
