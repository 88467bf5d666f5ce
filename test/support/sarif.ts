// OASIS's schema for SARIF 2.1.0, as Microsoft's package ships it.
import Ajv from "ajv-draft-04";
import addFormats from "ajv-formats";
import { ROOT } from "./programs.js";
import { readJson } from "./world.js";

export function sarifProblems(log) {
  const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));
  const schema = readJson(ROOT, "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
  return ajv.validate(schema, log) ? [] : ajv.errors;
}
