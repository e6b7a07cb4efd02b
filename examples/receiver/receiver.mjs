// Checks the signature of Onset's deliveries, and prints them. Node 18 or newer.
import { createHmac, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";

const secret = process.env.ONSET_SIGNING_SECRET;
if (!secret) throw new Error("set ONSET_SIGNING_SECRET to what GET /v1/signing-secret answers");
const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");

// The signature covers the body's bytes, so check it before parsing them.
function isSigned(headers, body) {
  const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures = "" } = headers;
  const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) < 300;
  const wanted = Buffer.from("v1," + createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64"));
  // There are two signatures while a rotation overlaps.
  const given = signatures.split(" ").map((signature) => Buffer.from(signature));
  return isRecent && given.some((signature) => signature.length === wanted.length && timingSafeEqual(signature, wanted));
}

const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const body = Buffer.concat(chunks);
    if (!isSigned(request.headers, body)) return response.writeHead(401).end("bad signature");
    // A delivery can come twice. Its webhook-id is the same each time.
    console.log(`verified ${request.headers["webhook-id"]}: ${JSON.stringify(JSON.parse(body).record)}`);
    response.writeHead(204).end();
  });
});
server.listen(process.env.PORT ?? 8081, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
