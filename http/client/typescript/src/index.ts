export { Client, type ClientOptions, type Reference } from "./client.js";
export { FinalError, OnsetError, RetryAfterError, UnreachableError } from "./errors.js";
export type { Json, JsonObject } from "./json.js";
export type { CallOptions } from "./transport.js";
export type * from "./types.js";
export type { Handler, Step, WorkOptions } from "./worker.js";
