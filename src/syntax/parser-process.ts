// The parser is native code, and an agent writes the files that it reads. Python that is indented several hundred
// levels deep aborts it, and a file of unclosed comments takes it quadratic time. So it runs in a child process.

import { Mutex } from "async-mutex";
import { execaNode } from "execa";
import { getCancellationSignal } from "../host/cancellation.js";
import { getPackageFile } from "../host/package.js";
import { findGrammar, type Matches, type Rule } from "./rules/search.js";

/** The largest file that is read, of 2 MB, takes a few seconds. */
const TIMEOUT_MS = 60_000;
/** Files are searched in bursts, so one process serves many, and then gives its memory back. */
const IDLE_MS = 1000;

const oneAtATime = new Mutex();
let idle: { parser: Parser; timer: NodeJS.Timeout } | undefined;

type Parser = ReturnType<typeof spawnParser>;

function spawnParser() {
  return execaNode(getPackageFile("dist/syntax/main.js"), {
    ipc: true,
    buffer: { ipc: false },
    // It reads untrusted text, so it gets none of the worker's credentials.
    env: {},
    extendEnv: false,
    nodeOptions: [],
    reject: false,
  });
}

/**
 * Searches one file's text by its syntax. Gives undefined if there is no grammar for the file, or if the file crashes
 * the parser or stalls it. Throws if the parser does not load, or refuses a rule.
 */
export async function searchSource<Name extends string>(
  path: string,
  text: string,
  rules: Record<Name, Rule>,
  timeoutMs = TIMEOUT_MS,
): Promise<Matches<Name> | undefined> {
  const grammar = findGrammar(path);
  if (!grammar) return undefined;
  return oneAtATime.runExclusive(async () => {
    getCancellationSignal()?.throwIfAborted();
    const { parser } = takeIdleParser() ?? (await startParser());
    const deadline = setTimeout(() => parser.kill("SIGKILL"), timeoutMs);
    try {
      const [matches] = await Promise.all([parser.getOneMessage(), parser.sendMessage({ grammar, text, rules })]);
      idle = { parser, timer: setTimeout(() => takeIdleParser()?.parser.kill(), IDLE_MS) };
      return matches as Matches<Name>;
    } catch {
      const { signal, stderr } = await parser;
      if (signal) return undefined;
      throw new Error(`The source parser failed on ${path}: ${stderr}`);
    } finally {
      clearTimeout(deadline);
    }
  });
}

function takeIdleParser(): { parser: Parser } | undefined {
  const taken = idle;
  idle = undefined;
  clearTimeout(taken?.timer);
  return taken?.parser.connected ? taken : undefined;
}

/** The process is wrapped in an object because it is also a promise, which `await` would wait for. */
async function startParser(): Promise<{ parser: Parser }> {
  const parser = spawnParser();
  await parser.getOneMessage().catch(async () => {
    const { stderr, shortMessage } = await parser;
    throw new Error(`The source parser did not start: ${stderr || shortMessage}. Install story-develop again.`);
  });
  return { parser };
}
