import { INSIDE } from "../../../lib/sandbox-paths.js";
import { ofKind, type Rule } from "../../../syntax/rules/search.js";
import {
  BEFORE_STATEMENT,
  type CodeSyntax,
  captureField,
  getFunctionName,
  listDistinct,
  type Mutation,
  markCertain,
  mutateBooleans,
  mutateNumbers,
  mutateOperators,
  mutateStrings,
} from "../code-syntax.js";

const STRING: Rule = { kind: "interpreted_string_literal" };
const EFFECT = ofKind("expression_statement", "assignment_statement", "inc_statement", "dec_statement");
/** A statement in the header of another, or under a label, where no other can go before it. */
const IN_HEADER: Rule = {
  any: [
    {
      inside: ofKind(
        "for_clause",
        "if_statement",
        "expression_switch_statement",
        "type_switch_statement",
        "labeled_statement",
      ),
    },
    { inside: { kind: "communication_case", field: "communication" } },
  ],
};
const FUNCTION = ofKind("function_declaration", "method_declaration", "func_literal");
const PLATFORM_FILE =
  /_(?:windows|darwin|js|wasm|wasip1|plan9|aix|solaris|android|ios|\w+bsd|arm|arm64|386|amd64|s390x|ppc64(?:le)?|riscv64)\.go$/;

/** Changes the first value that a function returns, if its type matches. */
function changeResult(regex: string, change: (code: string, type: string) => string | undefined): Mutation {
  const type: Rule = { regex: `^(${regex})$`, pattern: "$TYPE", not: { kind: "parameter_list" } };
  const firstOfSeveral: Rule = { kind: "parameter_list", has: { nthChild: 1, has: { field: "type", ...type } } };
  return {
    rule: {
      kind: "return_statement",
      has: { kind: "expression_list", has: { nthChild: 1, pattern: "$AT" } },
      inside: { ...FUNCTION, has: { field: "result", any: [type, firstOfSeveral] }, stopBy: FUNCTION },
    },
    mutate: (code, text) => [change(code, text) ?? []].flat(),
  };
}

const NUMBER = "u?int\\d*|float\\d+|byte|rune";

/** The old code still runs, so that nothing which it uses is left unused. */
function toZeroValue(code: string, type: string): string | undefined {
  if (new RegExp(`^(?:${NUMBER}|string|bool)$`).test(type) || /^[\w.]+\{\}$/.test(code)) return undefined;
  const zero = type.startsWith("*") ? `new(${type.slice(1)})` : `*new(${type})`;
  if (code === "nil") return type.startsWith("*") ? zero : undefined;
  return `func() ${type} { _ = ${code}; return ${zero} }()`;
}

export const GO_CODE: CodeSyntax = {
  extension: /\.go$/,
  isConditional: (path, text) => PLATFORM_FILE.test(path) || /^\/\/go:build /m.test(text),
  needsNoTest: {
    kind: "block",
    inside: { kind: "if_statement", field: "consequence", has: { field: "condition", regex: "^\\w*[eE]rr != nil$" } },
  },
  probeSites: [
    {
      rules: [
        {
          any: [
            EFFECT,
            ofKind("return_statement", "short_var_declaration", "go_statement", "defer_statement", "send_statement"),
            ofKind(
              "if_statement",
              "for_statement",
              "expression_switch_statement",
              "type_switch_statement",
              "select_statement",
            ),
            ofKind("break_statement", "continue_statement"),
          ],
          not: IN_HEADER,
        },
      ],
      wrap: BEFORE_STATEMENT,
    },
  ],
  renderProbe: (probe, file) => `storyProbe${file}(${probe})`,
  probeRuntime: {
    before: { follows: { kind: "package_clause" }, regex: "\\S" },
    header: '\nimport (storyfmt "fmt"; storyos "os"; storyruntime "runtime"; storysync "sync")\n',
    // Reading the stack is slow, so a probe in a hot loop stops naming its callers.
    renderFooter: (file) => `
var storyLock${file} storysync.Mutex
var storyHits${file} = map[int]int{}
var storySeen${file} = map[string]bool{}

func storyProbe${file}(probe int) {
	storyLock${file}.Lock()
	defer storyLock${file}.Unlock()
	storyHits${file}[probe]++
	if storyHits${file}[probe] > 5000 {
		return
	}
	test := ""
	callers := make([]uintptr, 256)
	frames := storyruntime.CallersFrames(callers[:storyruntime.Callers(1, callers)])
	for inner, more := "", storyHits${file}[probe] < 5000; more; {
		var frame storyruntime.Frame
		frame, more = frames.Next()
		if frame.Function == "testing.tRunner" {
			test = inner
		}
		inner = frame.Function
	}
	line := storyfmt.Sprintln(probe, test)
	if storySeen${file}[line] {
		return
	}
	storySeen${file}[line] = true
	if log, err := storyos.OpenFile("${INSIDE.probeLog}", storyos.O_APPEND|storyos.O_CREATE|storyos.O_WRONLY, 0644); err == nil {
		log.WriteString(line)
		log.Close()
	}
}
`,
  },
  mutations: [
    ...[
      changeResult(NUMBER, (code) => `(${code}) + 1`),
      changeResult("string", (code) => `(${code}) + "X"`),
      changeResult("bool", (code) => `!(${code})`),
    ].map(markCertain),
    {
      ...markCertain(changeResult("\\[\\].+", (code, type) => `append((${type})(${code}), make(${type}, 1)...)`)),
      description: "a longer slice",
    },
    { ...changeResult("[^\\[].*", toZeroValue), description: "the zero value" },
    mutateOperators(ofKind("binary_expression", "assignment_statement"), STRING),
    {
      rule: captureField("if_statement", "condition", { not: { kind: "binary_expression" } }),
      mutate: (code) => [`!(${code})`],
    },
    // Deleting it could leave a variable or an import unused, which does not compile.
    { rule: { ...EFFECT, not: IN_HEADER }, mutate: (code) => [`if false { ${code} }`], description: "nothing" },
    mutateBooleans(ofKind("true", "false")),
    mutateNumbers(ofKind("int_literal", "float_literal")),
    mutateStrings({ ...STRING, not: { inside: ofKind("import_spec", "field_declaration") } }),
  ],
  isCaller: (logged, test) => `${logged}.`.includes(`.${getFunctionName(test)}.`),
  addedToEnv: { GOFLAGS: "-vet=off" },
  selectTests: (tests) => ({ addedToEnv: { GOFLAGS: `-run=^(${listDistinct(tests, getFunctionName).join("|")})$` } }),
};
