import { gunzipSync } from "node:zlib";
import type * as z from "zod";
import { countValues, isTooDeep, TOO_DEEP, TOO_WIDE } from "../contract/depth.ts";
import { MAX_REQUEST_BYTES, MAX_VALUES } from "../contract/limits.ts";
import { describeIssues, Problem } from "../contract/problem.ts";
import { parseCalls } from "./exact-calls.ts";
import type { HttpEvent } from "./route.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** API Gateway decides by the content type whether a body is text, and gzip does not survive being read as text. */
const PASSED_AS_TEXT =
  "The gateway passed the gzipped body on as text. Send it uncompressed, or with a binary Content-Type: " +
  "application/octet-stream, or for OTLP application/x-protobuf.";

export const bodyTooLarge = (): Problem =>
  new Problem(413, "body_too_large", `The body is over ${MAX_REQUEST_BYTES} bytes (4 MiB) uncompressed. Split it.`);

export function readBytes(event: HttpEvent): Buffer {
  const sent = Buffer.from(event.body ?? "", event.isBase64Encoded ? "base64" : "utf8");
  if (sent.length > MAX_REQUEST_BYTES) throw bodyTooLarge();
  const encoding = event.headers["content-encoding"]?.toLowerCase() ?? "identity";
  if (encoding === "identity") return sent;
  if (encoding !== "gzip") throw new Problem(415, "unsupported_encoding", "Content-Encoding: use gzip, or none.");
  if (sent.length && !event.isBase64Encoded) throw new Problem(400, "invalid_gzip", PASSED_AS_TEXT);
  try {
    return gunzipSync(sent, { maxOutputLength: MAX_REQUEST_BYTES });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw bodyTooLarge();
    throw new Problem(400, "invalid_gzip", `The body is not valid gzip: ${(error as Error).message}.`);
  }
}

/** The body as JSON, of any depth. `calls` names its list of calls, whose numbers must stay exact. */
export function readJson(event: HttpEvent, calls?: string): unknown {
  const bytes = readBytes(event);
  try {
    const text = utf8.decode(bytes);
    return calls ? parseCalls(text, calls) : JSON.parse(text);
  } catch (error) {
    // The parser's message can quote the body, so only its position is passed on.
    const place = /at position \d+|end of JSON input/.exec((error as Error).message)?.[0];
    throw new Problem(400, "invalid_json", `The body is not valid JSON in UTF-8${place ? ` (${place})` : ""}.`);
  }
}

export function parseBody<T>(schema: z.ZodType<T>, body: unknown): T {
  const { data, error } = schema.safeParse(body);
  if (error) throw new Problem(400, "invalid_body", describeIssues(error));
  return data;
}

export function readBody<T>(schema: z.ZodType<T>, event: HttpEvent): T {
  const body = readJson(event);
  if (isTooDeep(body)) throw new Problem(400, "too_deep", TOO_DEEP);
  if (countValues(body) > MAX_VALUES) throw new Problem(400, "invalid_body", `The body ${TOO_WIDE}`);
  return parseBody(schema, body);
}
