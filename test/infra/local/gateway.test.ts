import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished } from "vitest";
import { createGateway } from "../../../infra/local/gateway.ts";
import { listen, stop } from "../../support/deployed/aws.ts";

const TEXT = '["é"]';
const GZIP = gzipSync(TEXT);

/** What the function is handed for a body, and whether its sender is warned. */
async function pass(bytes: Buffer, headers, options?) {
  const echo = async ({ body, isBase64Encoded }) => ({
    statusCode: 200,
    body: JSON.stringify([body, isBase64Encoded]),
  });
  const server = createServer(createGateway([["POST /", echo]], options));
  onTestFinished(() => stop(server));
  const reply = await fetch(await listen(server), { method: "POST", body: bytes, headers });
  return [...(await reply.json()), reply.headers.get("warning")];
}

const EXACT = { isExact: true };
const gzipped = (type?: string) => ({ "content-encoding": "gzip", ...(type && { "content-type": type }) });

it.each(["application/json", "Application/JSON; charset=utf-8", "text/plain"])(
  "passes %s as bytes, and as text when exact",
  async (type) => {
    const [bytes, headers] = [Buffer.from(TEXT), { "content-type": type }];
    expect(await pass(bytes, headers)).toEqual([bytes.toString("base64"), true, null]);
    expect(await pass(bytes, headers, EXACT)).toEqual([TEXT, false, null]);
  },
);

it.each(["application/octet-stream", "application/x-protobuf", "application/json-seq", undefined])(
  "passes %s as bytes, even when exact",
  async (type) => {
    expect(await pass(GZIP, gzipped(type), EXACT)).toEqual([GZIP.toString("base64"), true, null]);
  },
);

it("warns, by the headers alone, of gzip under a text type, which an exact gateway destroys", async () => {
  const warning = expect.stringContaining("application/octet-stream");
  expect(await pass(GZIP, gzipped("application/json"))).toEqual([GZIP.toString("base64"), true, warning]);
  expect(await pass(GZIP, { "content-type": "application/json" })).toEqual([GZIP.toString("base64"), true, null]);
  expect(await pass(GZIP, gzipped("application/json"), EXACT)).toEqual([GZIP.toString(), false, null]);
});
