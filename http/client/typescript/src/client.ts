import type { Agent } from "node:http";
import { encode, type Json } from "./json.js";
import { type CallOptions, type Request, type Timing, Transport } from "./transport.js";
import type {
  Counts,
  DeleteRecordQuery,
  GetRecordQuery,
  PatchRecordQuery,
  PutRecordQuery,
  StoredRecord,
  WriteRecordsQuery,
  Written,
} from "./types.js";
import { type Handler, type WorkOptions, work } from "./worker.js";

export interface ClientOptions extends Timing {
  /** The server's address. Default: `ONSET_URL`. */
  url?: string;
  /** Default: `ONSET_API_KEY`. */
  apiKey?: string;
  /** Opens the connections, for example through a proxy or with a private certificate authority. */
  agent?: Agent;
}

/** Names a record. The `input_object` of a run's input has this shape. */
export interface Reference {
  connection: string;
  type: string;
  id: string | number | bigint;
}

/** Calls the API of one workspace. */
export class Client {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    const { url = process.env.ONSET_URL, apiKey = process.env.ONSET_API_KEY, agent, ...timing } = options;
    if (!url || !apiKey) throw new TypeError("set ONSET_URL and ONSET_API_KEY, or pass url and apiKey");
    this.#transport = new Transport(url, apiKey, timing, agent);
  }

  /** Creates or replaces a record. */
  async put(record: Reference, data: object, options: PutRecordQuery & CallOptions = {}): Promise<Written> {
    return this.#send({ method: "PUT", path: recordPath(record), body: encode(data) }, options);
  }

  /** Applies a merge patch to a record. A null removes a field. */
  async patch(record: Reference, patch: object, options: PatchRecordQuery & CallOptions = {}): Promise<Written> {
    return this.#send({ method: "PATCH", path: recordPath(record), body: encode(patch) }, options);
  }

  /** Deletes a record, and keeps its history. */
  async delete(record: Reference, options: DeleteRecordQuery & CallOptions = {}): Promise<Written> {
    return this.#send({ method: "DELETE", path: recordPath(record) }, options);
  }

  /** Reads a record. */
  async get(record: Reference, options: GetRecordQuery & CallOptions = {}): Promise<StoredRecord> {
    return this.#send({ method: "GET", path: recordPath(record), keyless: true }, options);
  }

  /** Writes many records of one type, in order. It stores all of them or none. */
  async writeBatch(
    of: Omit<Reference, "id">,
    records: Iterable<object>,
    options: WriteRecordsQuery & CallOptions = {},
  ): Promise<Counts> {
    const path = ["records", of.connection, of.type];
    return this.#send({ method: "POST", path, body: encode([...records]) }, options);
  }

  /**
   * Claims the steps in a queue, calls `handle` for each, keeps their leases alive, and reports the results.
   *
   * It keeps trying during an outage, and rejects only if the server refuses its claims. After a stop it lets the
   * running steps finish, hands back those that outlast the grace period, and resolves.
   */
  work<Data = Json, Input = Json>(queue: string, handle: Handler<Data, Input>, options?: WorkOptions): Promise<void> {
    return work(this.#transport, queue, handle as Handler, options);
  }

  #send<Reply>(request: Request, { idempotencyKey, signal, ...query }: CallOptions): Promise<Reply> {
    return this.#transport.send({ ...request, idempotencyKey, signal, query });
  }
}

function recordPath({ connection, type, id }: Reference): string[] {
  if (typeof id === "number" && !Number.isSafeInteger(id)) {
    throw new TypeError(`the id ${id} may have been rounded; pass it as a bigint or as text`);
  }
  if (!["string", "number", "bigint"].includes(typeof id) || id === "" || !connection || !type) {
    throw new TypeError("a record needs a connection, a type and an id");
  }
  return ["records", connection, type, String(id)];
}
