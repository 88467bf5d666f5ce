import { resolve } from "node:path";
import type { Home } from "../host/home.js";
import { type Environment, pickServiceVariables } from "../lib/environment.js";

/** The variables that the embedded service runs with. None is a credential, and the paths work from any folder. */
export function buildServiceEnvironment(home: Home, env: Environment): Record<string, string> {
  return {
    ...pickServiceVariables(env),
    ...(env.STORY_DEVELOP_CONFIG && { STORY_DEVELOP_CONFIG: resolve(env.STORY_DEVELOP_CONFIG) }),
    STORY_DEVELOP_HOME: home.path,
  };
}
