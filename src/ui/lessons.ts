import { z } from "zod";
import { InputError, type StoryClient } from "../client/index.js";
import type { LessonCommand } from "./api.js";

export const lessonCommandSchema = z.union([
  z.strictObject({ repo: z.string(), text: z.string(), paths: z.array(z.string()) }),
  z.strictObject({ repo: z.string(), forget: z.string() }),
]) satisfies z.ZodType<LessonCommand>;

/** The page reaches only the checkouts that this host has worked on. */
export async function requireKnownCheckout({ lessons }: StoryClient, repo: string | undefined): Promise<string> {
  if (repo && (await lessons.repositories()).some(({ checkout }) => checkout === repo)) return repo;
  throw new InputError("This host has no story and no lesson in that checkout.");
}

export async function executeLessonCommand(client: StoryClient, command: LessonCommand): Promise<void> {
  const repo = await requireKnownCheckout(client, command.repo);
  if ("forget" in command) await client.lessons.forget(command.forget, { repo });
  else await client.lessons.add(command.text, { repo, paths: command.paths });
}
