import { STATUS_CODES } from "node:http";
import type { MiddlewareObj } from "@middy/core";
import type { APIGatewayProxyStructuredResultV2 } from "aws-lambda";
import { Problem } from "../contract/problem.ts";
import type { Logger } from "../platform/logger.ts";
import { BUSY, StoreUnavailable } from "../store/table/errors.ts";
import type { HttpEvent } from "./route.ts";

export type HttpResult = APIGatewayProxyStructuredResultV2 & { statusCode: number };

export function problemResult({ status, code, message, extra }: Problem): HttpResult {
  return {
    statusCode: status,
    headers: {
      "content-type": "application/problem+json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      ...(status === 401 && { "www-authenticate": "Bearer" }),
      ...((status === 429 || status === 503) && { "retry-after": String(extra.retryAfterSeconds ?? 1) }),
    },
    body: JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, code, detail: message, ...extra }),
  };
}

/** What the caller is told of `error`. The detail of a fault of ours goes only to the log. */
export function problemOf(error: unknown, logger: Logger, requestId: string): Problem {
  if (error instanceof Problem) return error;
  logger.error("A request failed", { requestId, error: error as Error });
  return error instanceof StoreUnavailable || (error as Error).name === "TimeoutError"
    ? new Problem(503, "unavailable", error instanceof StoreUnavailable ? error.detail : BUSY)
    : new Problem(500, "internal", `The service failed. Its log has the cause under request ${requestId}.`);
}

/** The one place where errors become HTTP. */
export const answerErrors = (logger: Logger): MiddlewareObj<HttpEvent, HttpResult> => ({
  onError(request) {
    request.response = problemResult(problemOf(request.error, logger, request.event.requestContext.requestId));
  },
});
