export { InputError } from "../domain/errors.js";
export type { Decision, DevelopStatus } from "../domain/run/endings.js";
export type { StoryResult } from "../domain/run/result.js";
export type { Settings } from "../domain/settings/table.js";
export { ServiceStoppedError } from "./backend.js";
export type { StoryHandle, WaitOptions } from "./handle.js";
export { type RunReport, type RunSnapshot, reportOf } from "./report.js";
export type { SettingsOptions, StoryOptions } from "./request.js";
export { type ClientOptions, StoryClient } from "./story-client.js";
