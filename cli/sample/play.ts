import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "../../lib/client/client.ts";
import type { NotificationOf } from "../../lib/contract/notifications.ts";
import type { Connection } from "../../recorder/connection.ts";
import { Transcript } from "../read/transcript.ts";
import { whileSubscribed } from "../subscriber.ts";
import { SAMPLE_INSTANCE } from "./events.ts";
import { loadHistory } from "./history.ts";
import { askQuestion, takeAnswer } from "./question.ts";
import { SAMPLE_RUN } from "./run.ts";

const SESSION = { instanceId: SAMPLE_INSTANCE, sessionId: "fix-rounding" };
const GIVE_UP_AFTER_MS = 60_000;

/** Fills a new service with invented runs. It returns once the last of them, which waits for a person, has ended. */
export async function playSample(connection: Connection, stopped: AbortSignal): Promise<void> {
  const client = createClient(connection);
  const signal = AbortSignal.any([stopped, AbortSignal.timeout(GIVE_UP_AFTER_MS)]);
  await loadHistory(client, Date.now(), signal);
  await playLive(client, signal);
  await askQuestion(client);
  console.log("Another sample run now waits for you to allow or deny a command.");
  console.log("To follow your own agents, run this in another terminal: runfeed watch");
  console.log("Still serving. Open the console link above, or press Ctrl+C to stop.");
  await takeAnswer(client, stopped);
}

/** Plays all three parts through the real API: an agent that writes, a reader that follows, and a subscriber. */
async function playLive(client: Client, signal: AbortSignal): Promise<void> {
  const webhooks = new EventEmitter();
  const settings = { instanceId: SESSION.instanceId, description: "The sample run" };
  await whileSubscribed(
    client,
    { port: 0, settings, onMessage: (message) => webhooks.emit("message", message) },
    async () => {
      console.log("This is a first start, so here is a sample run, followed on the feed as it happens:\n");
      const [[message]] = await Promise.all([once(webhooks, "message", { signal }), runAndFollow(client, signal)]);
      const { type, data } = message as NotificationOf<"run.finished">;
      console.log(`\nWebhook received and its signature verified: ${type}, ${data.status}\n`);
    },
  );
}

async function runAndFollow(client: Client, signal: AbortSignal): Promise<void> {
  async function play(beats: typeof SAMPLE_RUN): Promise<void> {
    for (const [afterMs, ...events] of beats)
      await sleep(afterMs, undefined, { signal }).then(() => client.append(SESSION, events));
  }
  async function follow(): Promise<void> {
    const transcript = new Transcript(false);
    for await (const row of client.follow({ ...SESSION, sinceSeq: 0 }, { untilEnded: true, signal })) {
      for (const line of transcript.add(row)) console.log(line);
    }
  }
  await play(SAMPLE_RUN.slice(0, 1));
  await Promise.all([play(SAMPLE_RUN.slice(1)), follow()]);
}
