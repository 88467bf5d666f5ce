import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { z } from "zod";
import { getCurrentBuild } from "../../host/build.js";
import { getErrorMessage, UnreachableError } from "../../lib/errors.js";
import type { Mapping } from "../../lib/mapping.js";
import { clip, toOneLine } from "../../lib/text.js";
import type { ServerAddress } from "../rules/config.js";
import { type Task, taskSchema } from "./rules/task.js";

const CALL = { timeout: 30_000 };

const refusalSchema = z.object({ status: z.literal("error"), code: z.string(), message: z.string().default("") });

/** An error that Lithos returned for a call that it understood. */
class LithosRefusal extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A `catch` handler that turns a refusal with this code into undefined, and rethrows any other error. */
export function unless(code: string): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof LithosRefusal && error.code === code) return undefined;
    throw error;
  };
}

/** A Lithos server, over MCP's streamable HTTP. It connects when it is first called. */
export class Lithos {
  private client: Promise<Client> | undefined;

  constructor(
    readonly url: string,
    readonly agent: string,
  ) {}

  async read<T>(tool: string, args: Mapping, schema: z.ZodType<T>): Promise<T> {
    const result = await this.send(`lithos_${tool}`, args).catch(async (error: unknown) => {
      await this.close();
      const cause = error instanceof Error && error.cause ? error.cause : error;
      throw new UnreachableError(
        `Lithos does not answer at ${this.url}: ${clip(toOneLine(getErrorMessage(cause)), 300)}.`,
      );
    });
    if (result.isError) throw new Error(`Lithos rejected lithos_${tool}: ${clip(JSON.stringify(result.content), 500)}`);
    const refusal = refusalSchema.safeParse(result.structuredContent).data;
    if (refusal) throw new LithosRefusal(refusal.code, `Lithos refused lithos_${tool}: ${refusal.message}`);
    return schema.parse(result.structuredContent);
  }

  /** Calls a tool in this agent's name. */
  write(tool: string, args: Mapping): Promise<{ task_id?: string | undefined; unblocked?: string[] | undefined }> {
    const reply = z.object({ task_id: z.string().optional(), unblocked: z.array(z.string()).optional() });
    return this.read(tool, { ...args, agent: this.agent }, reply);
  }

  async task(id: string): Promise<Task | undefined> {
    const reply = z.object({ task: taskSchema });
    const found = await this.read("task_get", { task_id: id }, reply).catch(unless("task_not_found"));
    return found?.task;
  }

  /** Lists tasks. A malformed one is left out, so that it does not hide the others. */
  async tasks(tool: "task_list" | "task_ready" | "task_blocked" | "task_status", args: Mapping): Promise<Task[]> {
    const { tasks } = await this.read(tool, args, z.object({ tasks: z.array(z.unknown()) }));
    return tasks.flatMap((task) => taskSchema.safeParse(task).data ?? []);
  }

  /** These two tools have a limit but no paging, so the limit is raised until the answer is well below it. */
  async everyTask(tool: "task_ready" | "task_blocked", args: Mapping): Promise<Task[]> {
    for (let limit = 2000; ; limit *= 8) {
      const tasks = await this.tasks(tool, { ...args, limit });
      if (tasks.length < limit * 0.9) return tasks;
    }
  }

  async close(): Promise<void> {
    const { client } = this;
    this.client = undefined;
    await client?.then((connected) => connected.close()).catch(() => {});
  }

  private async send(name: string, args: Mapping): ReturnType<Client["callTool"]> {
    this.client ??= this.connect();
    return (await this.client).callTool({ name, arguments: args }, undefined, CALL);
  }

  private async connect(): Promise<Client> {
    // The SDK takes a while to load, and most commands never need it.
    const [{ Client }, { StreamableHTTPClientTransport }] = await Promise.all([
      import("@modelcontextprotocol/sdk/client/index.js"),
      import("@modelcontextprotocol/sdk/client/streamableHttp.js"),
    ]);
    const client = new Client({ name: "story-develop", version: getCurrentBuild().version });
    await client.connect(new StreamableHTTPClientTransport(new URL(`${this.url}/mcp`)), CALL);
    return client;
  }
}

/** Connects to Lithos, calls `use` and disconnects. Does nothing if no Lithos is configured. */
export async function withLithos<T>(
  at: ServerAddress | undefined,
  use: (lithos: Lithos) => Promise<T>,
): Promise<T | undefined> {
  if (!at) return undefined;
  const lithos = new Lithos(at.url, at.agent);
  return use(lithos).finally(() => lithos.close());
}
