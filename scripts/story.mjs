// `npm run story -- …`: sets the clone up, then runs `story-develop run …` from the folder where npm was called.
import "./bootstrap.mjs";

process.chdir(process.env.INIT_CWD ?? ".");
process.argv.splice(2, 0, "run", "--build-image");
await import("../bin/story-develop.js");
