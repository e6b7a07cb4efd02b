// Generated from the OpenAPI document by `make client-types`. Do not edit.

import type { Json } from "./json.js";

export interface PutRecordQuery {
  /** With off, no trigger fires on the activity. Use this to load history. */
  triggers?: "on" | "off";
  /** The activity's date; default: now */
  at?: string;
  /** The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion. */
  version?: string;
}

export interface Written {
  activity: string | null;
  change: "created" | "updated" | "deleted" | "unchanged" | "stale" | "suppressed";
}

export interface Fault {
  detail: string;
  field: string;
}

export interface Problem {
  /** A stable name for the error, for programs to test */
  code: string;
  /** The column of the mistake in an expression */
  column?: number;
  /** The cause and the remedy */
  detail: string;
  /** Each mistake, if several fields are invalid */
  errors?: Array<Fault>;
  field?: string;
  /** The line of the mistake in the request's body */
  line?: number;
  /** The failed run that records a refused call */
  run?: string;
  status: number;
  title: string;
}

export interface PatchRecordQuery {
  /** With off, no trigger fires on the activity. Use this to load history. */
  triggers?: "on" | "off";
  /** The activity's date; default: now */
  at?: string;
  /** The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion. */
  version?: string;
}

export interface DeleteRecordQuery {
  /** With off, no trigger fires on the activity. Use this to load history. */
  triggers?: "on" | "off";
  /** The activity's date; default: now */
  at?: string;
  /** The source's version: a number, a time or text. A write with a lower one than the record's is stale, and so is one with the same after a deletion. */
  version?: string;
}

export interface GetRecordQuery {
  /** An RFC 3339 time, or a position in the log */
  as_of?: string;
}

export interface StoredRecord {
  data: Json;
  id: string;
  updated_at: string;
  /** How many activities the record has had */
  version: number;
}

export interface WriteRecordsQuery {
  /** With off, no trigger fires on the activity. Use this to load history. */
  triggers?: "on" | "off";
  /** The activity's date; default: now */
  at?: string;
  /** The field that holds each record's id; default: id */
  id?: string;
  /** With merge, each record is a merge patch of the stored one */
  mode?: "replace" | "merge";
  /** The full sync that the batch fills */
  sync?: string;
}

export interface Counts {
  created: number;
  stale: number;
  suppressed?: number;
  unchanged: number;
  updated: number;
}

export interface Claim {
  /** The worker still holds other steps. While the next step must go alone, such a claim soon returns with no items. */
  busy?: boolean;
  /** Default 30s */
  lease?: string;
  /** Default 1, and at most 2,000 */
  max?: number;
  queue: string;
  /** How long to wait for work; default: not at all */
  wait?: string;
}

export interface ItemActivityRef {
  connection: string;
  id: string;
  type: string;
}

export interface ItemActivity {
  at: string;
  change: "created" | "updated" | "deleted";
  id: string;
  ref: ItemActivityRef | null;
}

export interface Item {
  /** The activity that caused the run, if any */
  activity?: ItemActivity;
  /** The step may be killing its workers. Claim nothing more until it has ended. */
  alone?: boolean;
  attempt: number;
  /** A signed-in member started the run with a form */
  attended?: boolean;
  /** The delivery id. It is the same in every attempt, and also if a restore makes the same cause fire again. */
  delivery: string;
  /** The input's fields that come from outside the workspace */
  external?: Array<string>;
  input: Json;
  lease?: string;
  /** The member whose setup or form started the run */
  member?: string;
  /** The text of the call that caused the run */
  raw_body?: Json;
  /** The current data of the record that caused the run, if any */
  record: Json;
  /** How many activities the record had had when its data was read. It never falls, so a receiver can drop older data. */
  record_version?: number;
  run: string;
  /** The time for which a schedule fired */
  slot?: string;
  step: string;
  /** The status and output of each earlier step, by id */
  steps?: Json;
  test?: boolean;
  /** The W3C trace context of the request that caused the run, if it had one */
  traceparent?: string;
  tracestate?: string;
  trigger?: string;
  /** The app event's trusted fields that the step asks for */
  trusted?: Json;
  version: number;
  workflow: string;
}

export interface Claimed {
  items: Array<Item>;
}

export interface StepResult {
  error?: string;
  /** With failed: trying again would not help, so the run fails now */
  final?: boolean;
  lease: string;
  output?: Json;
  /** With failed: the next attempt comes no sooner, such as 90s. The step must have a retry. */
  retry_after?: string;
  run: string;
  status: "succeeded" | "failed";
}

export interface Completion {
  results: Array<StepResult>;
}

export interface Refused {
  code: string;
  lease: string;
  run: string;
}

export interface Receipt {
  accepted: number;
  refused: Array<Refused>;
}

export interface Held {
  lease: string;
  run: string;
}

export interface Extension {
  /** How long the leases last from now; default 30s */
  lease?: string;
  leases: Array<Held>;
}
