// Small eval cases, and scripted agents whose true rates on them are known.
import { join } from "node:path";
import { findings, handoff, lgtm } from "./script.js";
import { writeFiles } from "./world.js";

export const patchOf = (path, from, to) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-${from}\n+${to}\n`;

/** A review case whose defect is a limit of 11, and whose twin has 10. */
export function reviewCase(
  folder,
  id,
  { tier = "frontier", personas = ["security"], edit = (toml) => toml, files = {} } = {},
) {
  writeFiles(join(folder, id), {
    "case.toml": edit(`[case]
id = "${id}"
description = "The hidden answer."
base_dir = "base"
head_patch = "head.patch"
personas = ${JSON.stringify(personas)}
tier = "${tier}"

[known_good]
head_patch = "known_good.patch"

[[expected]]
file = "limit.txt"
keywords = ["eleven"]
min_severity = "major"
mechanism = "The limit is one too high."

[[probe]]
name = "it is ten"
command = "sh check.sh"
`),
    "ac.md": "# Raise the limit\n\n## Acceptance criteria\n\n- It is ten\n",
    "base/README.md": "# Limits\n",
    "base/limit.txt": "5\n",
    "head.patch": patchOf("limit.txt", 5, 11),
    "known_good.patch": patchOf("limit.txt", 5, 10),
    "probe/check.sh": "grep -qx 10 limit.txt\n",
    ...files,
  });
  return folder;
}

export const isBuggy = ({ prompt }) => prompt.includes("+11");
export const CATCH = { files: '["limit.txt:1"]', rationale: "It says eleven." };

/** Each variant's reviews in turn, and a judge that knows "eleven" and "too high" for the defect. */
export function reviewing(buggy, twin = [lgtm()]) {
  const counts = { buggy: 0, twin: 0 };
  return (turn) => {
    if (turn.role === "judge")
      return handoff(/eleven|Too high/.test(turn.prompt.split("## Findings")[1]) ? "**D1:** F1" : "D1: none");
    return isBuggy(turn) ? buggy[counts.buggy++ % buggy.length] : twin[counts.twin++ % twin.length];
  };
}

export const catching = () => reviewing([findings(CATCH)]);
