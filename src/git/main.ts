// The git process. It answers each request from `git-process.ts` with one message.

import { getErrorMessage } from "../lib/errors.js";
import type { GitReply, GitRequest } from "./git-process.js";
import { runGit } from "./run-git.js";

process.on("message", async ({ id, command }: GitRequest) => {
  const reply: GitReply = await runGit(command).then(
    (output) => ({ id, output }),
    (error: unknown) => ({ id, error: getErrorMessage(error) }),
  );
  process.send?.(reply);
});
process.on("disconnect", () => process.exit(0));
