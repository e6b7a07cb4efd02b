import { isInteger, parse, stringify } from "lossless-json";

/** A JSON value. An integer that a `number` cannot hold exactly is a `bigint`. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

/** Decodes JSON, and keeps every digit of its integers. */
export function decode(text: string): unknown {
  // The built-in parser is faster, and is exact for integers of up to 15 digits.
  return /\d{16}/.test(text) ? parse(text, null, decodeNumber) : JSON.parse(text);
}

function decodeNumber(digits: string): number | bigint {
  const number = Number(digits);
  return isInteger(digits) && !Number.isSafeInteger(number) ? BigInt(digits) : number;
}

/** Encodes JSON, with each `bigint` as a number. It refuses the numbers that `JSON.stringify` turns into null. */
export function encode(value: unknown): string {
  return stringify(value, refuseNonFinite) ?? "null";
}

function refuseNonFinite(_name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) {
    throw new TypeError(`JSON cannot hold the number ${value}`);
  }
  return value;
}
