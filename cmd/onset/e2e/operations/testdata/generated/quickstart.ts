// The quick start, through a client whose every path, parameter and type comes from /openapi.json.
import createClient from "openapi-fetch";
import type { paths } from "./onset.js";

declare const process: { env: Record<string, string> };

const onset = createClient<paths>({
  baseUrl: process.env.ONSET_URL,
  headers: { Authorization: `Bearer ${process.env.ONSET_API_KEY}` },
});

async function ok<T>(call: Promise<{ data?: T; error?: { detail: string } }>): Promise<T> {
  const { data, error } = await call;
  if (error) throw new Error(error.detail);
  return data as T;
}

const invoice = { path: { name: "invoice" } };
await ok(onset.PUT("/v1/workflows/{name}", { params: invoice, body: { steps: [{ id: "send", kind: "worker" }] } }));
await ok(onset.POST("/v1/workflows/{name}/publish", { params: invoice }));
await ok(onset.PUT("/v1/triggers/{name}", {
  params: { path: { name: "paid-sales" } },
  body: {
    workflow: "invoice", kind: "activity", connection: "shop", type: "sale",
    when: { conditions: [{ field: "status", op: "is", value: "paid" }] },
  },
}));

const sale = { path: { connection: "shop", type: "sale", id: "2027/1" } };
const open = await ok(onset.PUT("/v1/records/{connection}/{type}/{id}", { params: sale, body: { status: "open", total: 20 } }));
await ok(onset.PATCH("/v1/records/{connection}/{type}/{id}", { params: sale, body: { status: "paid" } }));

const { items } = await ok(onset.POST("/v1/runs/claim", { body: { queue: "invoice", wait: "1m" } }));
const results = items.map(({ run, lease }) => ({ run, lease: lease!, status: "succeeded" as const, output: { invoice: 17 } }));
await ok(onset.POST("/v1/runs/complete", { body: { results } }));

const run = await ok(onset.GET("/v1/runs/{id}", { params: { path: { id: items[0].run } } }));
const timeline = await ok(onset.GET("/v1/records/{connection}/{type}/{id}/timeline", { params: sale }));
const why = await ok(onset.GET("/v1/activities/{id}/explain", { params: { path: { id: open.activity! }, query: { trigger: "paid-sales" } } }));
const refused = await onset.GET("/v1/workflows/{name}", { params: { path: { name: "missing" } } });

console.log(JSON.stringify({
  run: [run.status, run.output],
  timeline: timeline.items.map((entry) => entry.status ?? entry.change),
  why: why.reason,
  refused: refused.error?.code,
}));
