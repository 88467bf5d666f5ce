export { story } from "./story.js";
