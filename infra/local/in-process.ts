import { setImmediate as nextTurn } from "node:timers/promises";

export interface Answer {
  status: number;
  json: unknown;
}

/** A stand-in for an AWS service that speaks JSON. `action` is as in its API, such as `PutItem`. */
export interface Engine {
  answer(action: string, input: unknown): Promise<Answer>;
}

interface SdkRequest {
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

const decoder = new TextDecoder();

/**
 * An SDK client's transport to an engine in this process. The engines have no authentication, so they get no port,
 * and a socket file is one that a temp cleaner can remove.
 */
export function inProcess(engine: Engine) {
  async function respond({ headers, body = "{}" }: SdkRequest) {
    // As over a network, a loop of calls must leave room for timers and other requests.
    await nextTurn();
    const action = headers["x-amz-target"]?.split(".")[1] ?? "";
    const answer = await engine.answer(action, JSON.parse(typeof body === "string" ? body : decoder.decode(body)));
    return {
      response: {
        statusCode: answer.status,
        headers: { "content-type": "application/x-amz-json-1.0" },
        body: Buffer.from(JSON.stringify(answer.json ?? {})),
      },
    };
  }

  return {
    handle(request: SdkRequest, { abortSignal }: { abortSignal?: AbortSignal } = {}) {
      if (!abortSignal) return respond(request);
      return new Promise((resolve, reject) => {
        const abort = (): void => reject(Object.assign(new Error("Request aborted"), { name: "AbortError" }));
        if (abortSignal.aborted) return abort();
        abortSignal.addEventListener("abort", abort);
        respond(request)
          .then(resolve, reject)
          .finally(() => abortSignal.removeEventListener("abort", abort));
      });
    },
  };
}

export const refusal = (type: string, message: string): Answer => ({ status: 400, json: { __type: type, message } });
