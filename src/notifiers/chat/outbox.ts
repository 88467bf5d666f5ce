import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { readNotificationConfig } from "../../config/host-file.js";
import { exists, readJsonIfWhole, toJson, touch, unlessMissing } from "../../host/files.js";
import type { Home } from "../../host/home.js";
import { withLock } from "../../host/lock.js";
import { replaceFile } from "../../host/replace-file.js";
import { digest } from "../../lib/digest.js";
import { type Environment, pickBasicVariables, pickProxyVariables } from "../../lib/environment.js";
import { getErrorMessage } from "../../lib/errors.js";
import { logFailure } from "../failure-log.js";
import { postMessage } from "./post.js";
import { type ChatMessage, chatMessageSchema } from "./rules/message.js";

// A message is a file until every channel has taken it. So it outlasts a crash and a night without a network.

const GIVE_UP_AFTER_MS = 24 * 3600 * 1000;
/** The name under which the proxy's variables are kept, since the embedded worker has none of its own. */
const NETWORK = "chat";

const entrySchema = z.object({
  message: chatMessageSchema,
  hostFile: z.string().nullable(),
  queuedAt: z.number(),
  /** The time of each channel's next try, by the digest of its address. Null means that it is done with the message. */
  tries: z.record(z.string(), z.number().nullable()),
});
type Entry = z.infer<typeof entrySchema> & { id: string };

/** Queues a message for the channels, unless one with this key has been queued before. It never throws. */
export async function queueMessage(
  home: Home,
  key: string,
  message: ChatMessage,
  hostFile: string | null,
  env: Environment,
): Promise<void> {
  // If the file has a mistake in it now, the message waits until that is put right.
  const config = await readNotificationConfig(hostFile, env).catch(() => undefined);
  if (config?.channels.length === 0) return;
  const id = digest([key], 24);
  const queued = join(home.notices, `chat-${id}`);
  try {
    await mkdir(home.outbox, { recursive: true, mode: 0o700 });
    await withLock(`${home.outbox}.queue.lock`, async () => {
      if (await exists(queued)) return touch(queued);
      const network = { ...pickBasicVariables(env), ...pickProxyVariables(env) };
      if (message.event !== "digest") await home.leaveCredentials(NETWORK, network, []);
      await replaceFile(getEntryFile(home, id), toJson({ message, hostFile, queuedAt: Date.now(), tries: {} }));
      await replaceFile(queued, "");
    });
    // If this fails, the worker's next pass sends it.
    void sendQueuedMessages(home, env).catch(() => {});
  } catch (error) {
    await logFailure(home, message.story_id ?? key, getErrorMessage(error));
  }
}

/** Tries each message that is due, the oldest first. The worker and the daemon take turns. */
export async function sendQueuedMessages(home: Home, env: Environment, now = Date.now()): Promise<void> {
  if ((await readEntries(home)).length === 0) return;
  await withLock(`${home.outbox}.send.lock`, async () => {
    const pass = { home, env: { ...(await home.readCredentials(NETWORK)), ...env }, now, waiting: new Set<string>() };
    for (const entry of await readEntries(home)) {
      const problem = await sendEntry(entry, pass).catch(getErrorMessage);
      if (problem && now - entry.queuedAt < GIVE_UP_AFTER_MS) continue;
      if (problem) await logDropped(home, entry, problem);
      await rm(getEntryFile(home, entry.id));
    }
  });
}

interface Pass {
  home: Home;
  env: Environment;
  now: number;
  /** The channels that are down or limited. Each is tried once in a pass, so that its messages stay in order. */
  waiting: Set<string>;
}

/** Returns why the message has to be kept, or undefined if every channel is done with it. */
async function sendEntry(entry: Entry, { home, env, now, waiting }: Pass): Promise<string | undefined> {
  const { id, message, hostFile, tries } = entry;
  // The addresses are read anew, so that none is stored here, and a channel that was removed gets nothing more.
  const { channels } = await readNotificationConfig(hostFile, env);
  let problem: string | undefined;
  for (const channel of channels.filter(({ events }) => events.includes(message.event))) {
    const name = digest([channel.kind, channel.url], 8);
    if (tries[name] === null) continue;
    if (waiting.has(name) || (tries[name] ?? 0) > now) {
      waiting.add(name);
      problem = `${channel.kind} is down or limited`;
      continue;
    }
    const failure = await postMessage(channel, message, id, env);
    tries[name] = failure?.retryInMs === undefined ? null : now + failure.retryInMs;
    await replaceFile(getEntryFile(home, id), toJson(entry));
    if (!failure) continue;
    if (failure.retryInMs === undefined) await logDropped(home, entry, failure.reason);
    else {
      waiting.add(name);
      problem = failure.reason;
    }
  }
  return problem;
}

function logDropped(home: Home, { id, message }: Entry, reason: string): Promise<void> {
  return logFailure(home, message.story_id ?? id, `${reason}, and the message is dropped.`);
}

function getEntryFile(home: Home, id: string): string {
  return join(home.outbox, `${id}.json`);
}

async function readEntries(home: Home): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const name of (await unlessMissing(readdir(home.outbox))) ?? []) {
    const id = /^\w+(?=\.json$)/.exec(name)?.[0];
    const entry = id && (await readJsonIfWhole(getEntryFile(home, id), entrySchema));
    if (id && entry) entries.push({ ...entry, id });
  }
  return entries.sort((a, b) => a.queuedAt - b.queuedAt);
}
