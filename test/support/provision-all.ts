import { PROGRAM_NAMES, provision } from "./programs.js";

for (const name of PROGRAM_NAMES) await provision(name).catch((error) => console.error(error.message));
