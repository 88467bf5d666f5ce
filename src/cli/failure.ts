import { DISK_FULL, getErrorMessage, InputError } from "../lib/errors.js";
import { EXIT } from "../run/rules/endings.js";
import { setExitCode } from "./invocation.js";
import { answerJson, say } from "./output.js";

/** What a command says and exits with when it cannot do its job. `refused` is its code for bad input. */
export function describeFailure(
  error: unknown,
  refused: number = EXIT.badInput,
): { message: string; exitCode: number } {
  const said = getErrorMessage(error);
  const bare = DISK_FULL.test(said) && !said.includes("Free some");
  const message = bare ? `The disk is full (${said}). No finished work is lost. Free some space, and try again.` : said;
  if (error instanceof InputError) return { message, exitCode: refused };
  return {
    message,
    exitCode: error instanceof Error && error.name === "ServiceStoppedError" ? EXIT.interrupted : EXIT.failed,
  };
}

export function reportFailure(
  error: unknown,
  { json, refused }: { json?: boolean | undefined; refused?: number },
): void {
  const { message, exitCode } = describeFailure(error, refused);
  say(`error: ${message}`);
  if (json) answerJson({ exit_code: exitCode, error: { message } });
  setExitCode(exitCode);
}
