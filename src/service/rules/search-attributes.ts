/** The attributes by which the Web UI and `temporal workflow list` can filter stories. */
export const SEARCH_ATTRIBUTES = {
  project: { name: "StoryProject", type: "KEYWORD" },
  task: { name: "StoryTask", type: "KEYWORD" },
  host: { name: "StoryHost", type: "KEYWORD" },
  status: { name: "StoryStatus", type: "KEYWORD" },
  round: { name: "StoryRound", type: "INT" },
  cost: { name: "StoryCostUsd", type: "DOUBLE" },
} as const;
