import type { Command } from "commander";
import { DISK_FULL, getErrorMessage, InputError } from "../lib/errors.js";
import { EXIT } from "../run/rules/endings.js";
import { setExitCode } from "./invocation.js";
import { answerJson, say } from "./output.js";

const badInputCodes = new WeakMap<Command, number>();

/** Makes a command exit with this code, and not 20, when it throws an InputError. */
export function setBadInputCode(command: Command, code: number): void {
  badInputCodes.set(command, code);
}

/** Chooses the message and the exit code for an error. */
export function describeFailure(
  error: unknown,
  badInputCode: number = EXIT.badInput,
): { message: string; exitCode: number } {
  const text = getErrorMessage(error);
  const needsAdvice = DISK_FULL.test(text) && !text.includes("Free some");
  const message = needsAdvice
    ? `The disk is full (${text}). No finished work is lost. Free some space, and try again.`
    : text;
  if (error instanceof InputError) return { message, exitCode: badInputCode };
  const wasStopped = error instanceof Error && error.name === "ServiceStoppedError";
  return { message, exitCode: wasStopped ? EXIT.interrupted : EXIT.failed };
}

/** Prints an error and sets the exit code. If `command` was given `--json`, the error is also printed as JSON. */
export function reportFailure(error: unknown, command?: Command): void {
  const { message, exitCode } = describeFailure(error, command && badInputCodes.get(command));
  say(`error: ${message}`);
  if (command?.optsWithGlobals().json) answerJson({ exit_code: exitCode, error: { message } });
  setExitCode(exitCode);
}
