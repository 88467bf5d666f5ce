export { dispatch } from "./dispatch.js";
export { doctor } from "./doctor.js";
export { evaluation, sample, scheduledEvaluation } from "./evals.js";
export { mirror } from "./mirror.js";
export { move } from "./move.js";
export { pr } from "./pr.js";
export { story } from "./story.js";
export { watch } from "./watch.js";
