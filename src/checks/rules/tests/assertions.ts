/** Assertion libraries share no syntax, so an assertion is known by the usual names. */
export const ASSERTION =
  /assert|expect|should|verify|require\.|\bt\.(?:Error|Fatal|Fail|is|ok|equal|deepEqual|throws|Run)|raises|\bthrow |panic!|unwrap|\bcheck/i;
const TRIVIAL_ASSERTION = /\bassert(?:\.\w+|!|True)?[ (]+(?:true|True|1)\b\)?|\bexpect\(true\)\S*/g;

/** Whether code asserts anything that could be false. */
export function hasAssertion(code: string): boolean {
  return ASSERTION.test(code.replace(TRIVIAL_ASSERTION, ""));
}
