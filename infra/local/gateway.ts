import { randomUUID } from "node:crypto";
import type { IncomingMessage, RequestListener } from "node:http";
import { unescape as unescapePath } from "node:querystring";
import { MAX_REQUEST_BYTES } from "../../lib/contract/limits.ts";
import { bodyTooLarge } from "../../lib/http/body.ts";
import { type HttpResult, problemResult } from "../../lib/http/errors.ts";
import type { HttpEvent } from "../../lib/http/route.ts";

export const DEFAULT_ROUTE = "$default";

/** API Gateway hands a body of these types to the function as text, and any other in base64. */
const TEXT_TYPE = /^(text\/|application\/(json|xml|javascript)\s*(;|$))/i;

const NOT_TEXT =
  '199 runfeed "This body is not text, but its Content-Type says it is, so on AWS it may not arrive whole. ' +
  'Send gzip as application/octet-stream."';

/** A route key, as API Gateway writes it, and the function behind it. */
export type Mount = [routeKey: string, invoke: (event: HttpEvent) => Promise<HttpResult>];

/**
 * Stands in for an API Gateway HTTP API: it matches routes, and speaks payload format 2.0 to their functions.
 * It passes every body as bytes, so gzip under a text type survives, with a warning that it would not on AWS.
 * With `isExact` it reads text types as text, as API Gateway does.
 */
export function createGateway(mounts: readonly Mount[], { isExact = false } = {}): RequestListener {
  const routes = mounts
    .map(([routeKey, invoke]) => ({ routeKey, invoke, pattern: patternOf(routeKey) }))
    .sort((a, b) => Number(a.routeKey === DEFAULT_ROUTE) - Number(b.routeKey === DEFAULT_ROUTE));

  async function answer(request: IncomingMessage): Promise<HttpResult> {
    const body = await readAll(request);
    if (!body) return problemResult(bodyTooLarge());
    const [path = "", ...query] = (request.url ?? "").split("?");
    const saysText = TEXT_TYPE.test(request.headers["content-type"] ?? "");
    const isText = saysText && isExact;
    const warns = saysText && !isExact && request.headers["content-encoding"]?.toLowerCase() === "gzip";
    for (const { routeKey, invoke, pattern } of routes) {
      const match = pattern.exec(`${request.method} ${path}`);
      if (!match) continue;
      const matched = { routeKey, path, query: query.join("?"), params: match.groups, body, isText };
      const result = await invoke(eventOf(request, matched));
      return warns ? { ...result, headers: { ...result.headers, warning: NOT_TEXT } } : result;
    }
    return { statusCode: 404 };
  }

  return (request, response) => {
    answer(request)
      .then(({ statusCode, headers, body = "", isBase64Encoded }) => {
        response.statusCode = statusCode;
        for (const [name, value] of Object.entries(headers ?? {})) response.setHeader(name, String(value));
        response.end(isBase64Encoded ? Buffer.from(body, "base64") : body);
      })
      .catch(() => response.destroy());
  };
}

function patternOf(routeKey: string): RegExp {
  if (routeKey === DEFAULT_ROUTE) return /^/;
  return new RegExp(`^${routeKey.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
}

/** Undefined as soon as the body is over the limit. The rest is then read and dropped, so the sender hears why. */
function readAll(request: IncomingMessage): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    let bytes = 0;
    if (Number(request.headers["content-length"]) > MAX_REQUEST_BYTES) resolve(undefined);
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      chunks.push(chunk);
      if (bytes <= MAX_REQUEST_BYTES) return;
      chunks = [];
      resolve(undefined);
    });
    request.on("end", () => resolve(Buffer.concat(chunks))).on("error", reject);
  });
}

interface Matched {
  routeKey: string;
  path: string;
  query: string;
  params: Record<string, string> | undefined;
  body: Buffer;
  isText: boolean;
}

function eventOf(request: IncomingMessage, { routeKey, path, query, params, body, isText }: Matched): HttpEvent {
  const search = new URLSearchParams(query);
  const joined = [...new Set(search.keys())].map((name) => [name, search.getAll(name).join(",")]);
  const decoded = Object.entries(params ?? {}).map(([name, value]) => [name, unescapePath(value)]);
  return {
    version: "2.0",
    routeKey,
    rawPath: path,
    rawQueryString: query,
    headers: request.headers as HttpEvent["headers"],
    queryStringParameters: joined.length ? Object.fromEntries(joined) : undefined,
    pathParameters: decoded.length ? Object.fromEntries(decoded) : undefined,
    body: body.length ? body.toString(isText ? "utf8" : "base64") : undefined,
    isBase64Encoded: body.length > 0 && !isText,
    requestContext: {
      requestId: randomUUID() as string,
      routeKey,
      domainName: request.headers.host,
      http: { method: request.method, path, sourceIp: request.socket.remoteAddress },
    } as HttpEvent["requestContext"],
  };
}
