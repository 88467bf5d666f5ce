import { MARKER } from "../../forges/rules/discussion.js";
import { normaliseLines } from "../../lib/text.js";
import { type Story, storyOfText, withCriteria } from "../../run/rules/story.js";

const readSection = (heading: string) => new RegExp(`^## ${heading}\\n\\n(\`{3,})text\\n([\\s\\S]*?)\\n\\1$`, "m");

/** A PR's text as a story. Anyone may have written it, so it has no frontmatter and sets nothing. */
export function storyOfPr(title: string, body: string): Story {
  const text = normaliseLines(body);
  const ours = text.includes(MARKER) ? text.slice(text.indexOf(MARKER)) : "";
  const [description, criteria] = ["Story", "Acceptance criteria"].map((name) => readSection(name).exec(ours)?.[2]);
  const story = storyOfText(title, description ?? text, "The PR's text");
  // In our own text, the evidence is indented under each criterion.
  const listed = criteria?.match(/(?<=^AC-\d+: ).*/gm);
  return listed ? withCriteria(story, listed.map((line) => `- ${line}`).join("\n")) : story;
}
