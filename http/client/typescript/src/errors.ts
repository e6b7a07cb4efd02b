import type { Problem } from "./types.js";

/** The server's refusal of a request. */
export class OnsetError extends Error {
  override readonly name = "OnsetError";
  readonly status: number;
  /** A stable name for the error, such as `unknown_record`. It is empty if the answer was not one of Onset's. */
  readonly code: string;

  constructor(
    readonly problem: Problem,
    /** The seconds that the server asked the client to wait, or 0. */
    readonly retryAfter = 0,
  ) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
  }

  /** Whether the same request may succeed later. */
  get temporary(): boolean {
    return [429, 502, 503, 504].includes(this.status);
  }
}

/** A request got no answer, also after its retries. It may have taken effect. */
export class UnreachableError extends Error {
  override readonly name = "UnreachableError";
}

/** A handler throws this if another attempt would not help. The run then fails at once. */
export class FinalError extends Error {
  override readonly name: string = "FinalError";
}

/** A handler throws this so that the next attempt comes no sooner than after a delay. The step must have a `retry`. */
export class RetryAfterError extends Error {
  override readonly name: string = "RetryAfterError";

  constructor(
    message: string,
    readonly delayMs: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
