export const PLANNER = "planner";

/** The planner's turn is all that its run has, and comes before any round. */
export const PLANNER_ROUND = 0;
