export { check } from "./check.ts";
export { type Cue, formatSrt, parseSrt } from "./srt.ts";
