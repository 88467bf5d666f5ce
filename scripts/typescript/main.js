// Loaded with --import in an eval case's sandbox. A Node that strips types itself needs no help.
import { register } from "node:module";

if (!process.features.typescript) register("./hooks.js", import.meta.url);
