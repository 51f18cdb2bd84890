import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const OPEN_MS = 15_000;
const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["open"],
  win32: ["rundll32", "url.dll,FileProtocolHandler"],
};

/**
 * Opens `link` in the user's browser, and returns whether one came for it. Other users can read a browser's command
 * line for as long as it runs, so that holds only an address on loopback, which redirects to `link` once.
 */
export async function openInBrowser(link: string): Promise<boolean> {
  const path = `/${randomUUID()}`;
  let finish = (_isOpened: boolean): void => {};
  const opened = new Promise<boolean>((resolve) => (finish = resolve));
  let isUsed = false;
  const server = createServer((request, response) => {
    if (isUsed || request.url !== path) return void response.writeHead(404).end();
    isUsed = true;
    response.writeHead(302, { location: link, "cache-control": "no-store" }).end(() => finish(true));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const [program = "xdg-open", ...args] = OPENERS[process.platform] ?? [];
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
  spawn(program, [...args, address], { detached: true, stdio: "ignore" })
    .on("error", () => finish(false))
    .on("exit", (code) => code && finish(false))
    .unref();
  setTimeout(finish, OPEN_MS, false).unref();
  return opened.finally(() => server.close().closeAllConnections());
}
