import { execFileSync } from "node:child_process";
import { appendFileSync, cpSync, readdirSync, rmSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commitKeysOf, filesHolding, filesOf, folderWith, largeReleasedFolder } from "../local/support.ts";
import { apiAt } from "../support/api.ts";
import { runCli, startServe } from "../support/cli.ts";
import { denseText, note, range, runEnd, runStart } from "../support/events.ts";
import { seededInts } from "../support/panes.ts";
import { until } from "../support/wait.ts";
import { logViolations } from "./invariants.ts";

/** These mount disks, so they run only in the namespace that .ci/disk makes. */
const it = test.runIf(process.env.RUNFEED_CAN_MOUNT);

const FILLS = process.env.SOAK ? 30 : 3;

/** A disk of its own, which another program can fill. */
function smallDisk(megabytes: number) {
  const path = folderWith();
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${megabytes}m`, "tmpfs", path]);
  onTestFinished(() => void execFileSync("umount", ["--lazy", path]));
  const filler = join(path, "filler");
  const free = () => statfsSync(path).bavail * statfsSync(path).bsize;
  return {
    path,
    data: join(path, "data"),
    fill(spareBytes = 0) {
      try {
        appendFileSync(filler, Buffer.alloc(Math.max(free() - spareBytes, 0)));
      } catch (error) {
        // The service took some of the room first.
        if (error.code !== "ENOSPC") throw error;
      }
    },
    empty: () => rmSync(filler),
  };
}

async function serve(home: string) {
  const server = await startServe({ home });
  onTestFinished(() => server.stop());
  return { ...server, api: apiAt(server.url, server.key) };
}

const isHealthy = async (api) => (await api.send("GET", "/health")).status === 200;
const post = (api, name: string, ...events) => api.send("POST", `${api.session(name).path}/timeline`, events);

it.each(["SIGTERM", "SIGKILL"])(
  "starts, reads and erases on a full disk, after %s, and so frees it",
  async (signal) => {
    const disk = smallDisk(100);
    const first = await serve(disk.path);
    await first.api.session("kept").append(runStart({ objective: "Keep this" }), runEnd());
    await first.api.session("large").append(runStart());
    for (const n of range(200))
      await first.api.session("large").append(note(denseText(15_000, n)), note(denseText(15_000, -n)));
    await first.api.session("large").append(runEnd());
    await until(async () => (await first.api.ok("GET", "/v1/runs?status=succeeded")).runs.length === 2);
    const [kept, keys] = [await first.api.session("kept").rows(), commitKeysOf(disk.data, "large")];
    await first.stop(signal);
    disk.fill();

    const { api } = await serve(disk.path);
    expect(await api.session("kept").rows()).toEqual(kept);
    for (const path of ["/v1/runs", "/v1/stats", "/v1/sessions", "/v1/search?q=Keep"]) await api.ok("GET", path);
    expect(
      await runCli(["sessions"], { home: disk.path, env: { RUNFEED_URL: api.url, RUNFEED_KEY: api.key } }),
    ).toMatchObject({ code: 0 });
    expect(await runCli(["backup", join(folderWith(), "backup")], { home: disk.path })).toMatchObject({ code: 0 });

    // Whatever the start let go of is taken too.
    disk.fill();
    expect(await post(api, "kept", note(denseText(15_000)))).toMatchObject({
      status: 503,
      text: expect.stringContaining("full"),
    });
    expect(await isHealthy(api)).toBe(false);
    await api.ok("DELETE", api.session("large").path);
    await until(() => isHealthy(api));
    await expect.poll(() => filesHolding(disk.data, keys), { timeout: 60_000, interval: 1_000 }).toEqual([]);
    expect(await api.session("kept").append(note())).toMatchObject({ lastSeq: kept.length + 1 });
  },
);

it(`loses nothing, and recovers by itself, when the disk fills under load ${FILLS} times`, {
  timeout: 1_800_000,
}, async () => {
  const [disk, int] = [smallDisk(200), seededInts(25)];
  let service = await serve(disk.path);
  const acknowledged = range(4).map(() => []);
  async function writeUntilRefused(writer: number) {
    for (;;) {
      const id = `e${acknowledged[writer].length}`;
      const { status } = await post(service.api, `w${writer}`, note(denseText(int(10, 8_000), int(0, 1e6)), { id }));
      if (status !== 200) return expect(status).toBe(503);
      acknowledged[writer].push(id);
    }
  }

  for (const writer of range(4)) await service.api.session(`w${writer}`).append(runStart());
  for (const round of range(FILLS)) {
    disk.fill(int(0, 2_000_000));
    await Promise.all(range(4).map(writeUntilRefused));
    if (round % 2) {
      await service.stop("SIGKILL");
      service = await serve(disk.path);
    }
    for (const [writer, ids] of acknowledged.entries()) {
      expect(logViolations(await service.api.session(`w${writer}`).rows(), ids), `round ${round}`).toEqual([]);
    }
    disk.empty();
    await until(() => isHealthy(service.api));
  }
  console.log(`${FILLS} full disks, ${acknowledged.flat().length} acknowledged events`);
  expect(acknowledged.flat().length).toBeGreaterThan(0);
});

it("changes nothing when a migration runs out of room, and finishes once there is some", async () => {
  const disk = smallDisk(120);
  const { path, expectWhole } = await largeReleasedFolder(3_000);
  cpSync(path, disk.data, { recursive: true });
  const before = filesOf(disk.data);
  const bytes = Object.values(before).reduce((sum, content) => sum + content.length * 0.75, 0);
  // No room at all, then too little for the working copy, and then too little for the new table.
  for (const share of [0, 0.5, 1.5]) {
    disk.fill(bytes * share);
    const refused = await runCli(["serve", "--port", "0"], { home: disk.path });
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/too little room.*Nothing was changed/) });
    expect(filesOf(disk.data)).toEqual(before);
    disk.empty();
  }
  const { api, stop } = await serve(disk.path);
  await expectWhole(api, disk.data);
  await stop();
  expect(readdirSync(disk.data)).not.toContain("dynamodb");
});
