import { holdsExpectations } from "../../checks/rules/test-files.js";
import { getFileName } from "../../lib/file-tree.js";
import { hasWords } from "../../lib/text.js";

const MAX_SCRATCH_FILES = 50;

/** What a merge, an editor or a shell leaves behind. These are scratch wherever they are. */
const LEFTOVER =
  /\.(?:orig|rej|bak|sw[op])$|\.(?:bak|orig|backup)\.\w+$|~$|^nohup\.out$|^round_\d+_.*\.md$|handoff.*\.(?:md|txt)$/i;
const NOTES =
  /^(?:(?:my|dev|agent|work(?:ing)?|implementation|task|fix|changes?)[_-])?(?:notes?|todos?|plan|scratch(?:pad)?|summary|progress|thoughts)\.(?:md|txt)$/i;
const TRIAL =
  /^(?:scratch|tmp|temp)(?:[_-][\w-]*|\d*)\.\w+$|^(?:debug|repro|try)[_-][\w-]+\.\w+$|^(?:out|output|test[_-]output)\.txt$/i;
const OUTPUT = /\.(?:log|tmp|old)$/;

/** The added files that look like backups, notes, logs or trials. One that the story names is part of the change. */
export function pickScratchFiles(added: readonly string[], story: string): string[] {
  return added
    .filter((path) => {
      const name = getFileName(path);
      if (hasWords(story, name, "i")) return false;
      if (LEFTOVER.test(name)) return true;
      if (holdsExpectations(path) && name !== path) return false;
      return OUTPUT.test(name) || (NOTES.test(name) && !/(?:^|\/)docs?\//.test(path)) || TRIAL.test(path);
    })
    .slice(0, MAX_SCRATCH_FILES);
}
