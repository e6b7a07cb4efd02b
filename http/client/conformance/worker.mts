// The TypeScript twin of main.go, which describes the commands.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, FinalError, type Json, OnsetError, RetryAfterError, type Step } from "@onset-engine/client";

interface Order {
  do?: string;
  gate: string;
  id: string | bigint;
  key?: string;
  value: Json;
}

const onset = new Client();
const [queue = "", concurrency, leaseMs, graceMs] = process.argv.slice(2);

async function handle(step: Step<Json, Order>, signal: AbortSignal): Promise<unknown> {
  const order = step.input;
  switch (order.do) {
    case "echo":
      return { value: order.value, delivery: step.delivery, attempt: step.attempt };
    case "fail":
      throw new Error(String(order.value));
    case "final":
      throw new FinalError("no such card");
    case "later":
      throw new RetryAfterError("too many requests", Number(order.value) * 1000);
    case "crash":
      throw { reason: "not an Error" };
    case "unencodable":
      return { total: Number.NaN };
    case "large":
      return "x".repeat(Number(order.value));
    case "hold":
      return hold(step, signal);
    case "write":
      return write(order);
    default:
      return undefined;
  }
}

async function hold(step: Step<Json, Order>, signal: AbortSignal): Promise<void> {
  console.log("started", step.run);
  while (!existsSync(step.input.gate) && !signal.aborted) await sleep(10);
  if (signal.aborted) console.log("cancelled", step.run);
}

async function write({ id, key, value }: Order): Promise<unknown> {
  const record = { connection: "shop", type: queue, id };
  const put = await onset.put(record, { value }, { idempotencyKey: key });
  const patch = await onset.patch(record, { patched: true });
  const { data } = await onset.get(record);
  const deletion = await onset.delete(record, { triggers: "off" });
  const missing = await onset.get(record).catch((error) => (error instanceof OnsetError ? error.code : error));
  const batch = await onset.writeBatch(record, [{ sku: id, value }], { id: "sku" });
  return { changes: [put.change, patch.change, deletion.change], data, missing, created: batch.created };
}

await onset.work(queue, handle, {
  concurrency: Number(concurrency),
  leaseMs: Number(leaseMs),
  graceMs: Number(graceMs),
});
