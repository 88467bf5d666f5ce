// Fills in a repo's PR template.

export interface TemplateFacts {
  /** Markdown for the sections of these kinds. An empty text leaves its section as it is. */
  sections: Record<keyof typeof SECTIONS, string>;
  verified: Record<keyof typeof BOXES, boolean>;
}

/** The first pattern that matches a heading decides what goes under it. */
const SECTIONS = {
  none: /checklist|\btypes? of\b|screenshot|breaking|changelog|release note/i,
  testing: /\btest|\bverif|\bQA\b/i,
  issue: /\bissues?\b|\btickets?\b/i,
  caveats: /caveat|limitation|\brisks?\b|\bnotes?\b/i,
  description: /descri|summary|overview|\bwhat\b|\bchanges?\b/i,
  motivation: /\bwhy\b|motivation|context|background/i,
};

/** Each matches the whole of a box's text, so that a box which asks for anything more stays empty. */
const BOXES = {
  testsPass:
    /^(?:all )?(?:(?:the|new|and|existing|unit) )*(?:tests|test suite) (?:pass(?:es)?|passed|(?:are|is) (?:passing|green))(?: locally)?(?: with (?:my|these) changes)?$/i,
  testsAdded:
    /^(?:(?:I have |I've |I )?(?:added|wrote|written)(?: or updated|\/updated)? (?:new |unit )?tests|(?:new |unit )?tests (?:have been |were |are )?(?:added|included)(?: or updated|\/updated)?)(?: (?:for|to cover|that cover) (?:my|the|this|these) changes?| that prove my fix is effective or that my feature works)?$/i,
  lintPasses: /^(?:the )?lint(?:er|ing)?(?: checks?)? (?:pass(?:es)?|passed|is clean)(?: locally)?$/i,
};

const HIDDEN = String.raw`<!--[\s\S]*?-->|^\x60{3}[\s\S]*?^\x60{3}`;
const HEADING = new RegExp(String.raw`${HIDDEN}|^(#{1,6} .*|\*\*[^*\n]+\*\*:?) *$`, "gm");
const BOX = new RegExp(String.raw`${HIDDEN}|^( *(?:[-*+]|\d+\.) )\[[ xX]\] (.*)$`, "gm");

export function fillTemplate(template: string, { sections, verified }: TemplateFacts): string {
  const ticked = template.replaceAll("\r", "").replace(BOX, (whole, bullet?: string, text = "") => {
    if (!bullet) return whole;
    const plain = text.replace(/\s*\(`[^`]*`\)|[*_.]/g, "").trim();
    const isVerified = (Object.keys(BOXES) as (keyof typeof BOXES)[]).some(
      (key) => verified[key] && BOXES[key].test(plain),
    );
    return `${bullet}[${isVerified ? "x" : " "}] ${text}`;
  });
  const filled = new Set<string>();
  return ticked.replace(HEADING, (whole, heading = "") => {
    const kind = (Object.keys(SECTIONS) as (keyof typeof SECTIONS)[]).find((key) => SECTIONS[key].test(heading));
    if (!kind || !sections[kind] || filled.has(kind)) return whole;
    filled.add(kind);
    return `${whole}\n\n${sections[kind]}\n`;
  });
}
