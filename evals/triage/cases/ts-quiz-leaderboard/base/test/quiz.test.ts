import assert from "node:assert/strict";
import { test } from "node:test";
import { roundSheet } from "../src/sheet.ts";
import { QuizError } from "../src/types.ts";
import { evening } from "./fixture.ts";

test("a name is used once", () => {
  assert.throws(() => evening("Owls", "Owls"), QuizError);
});

test("points stay within the round's maximum", () => {
  const quiz = evening("Owls");
  for (const points of [-1, 11, 2.5]) assert.throws(() => quiz.score("Owls", 0, points), QuizError);
});

test("an unknown team cannot score", () => {
  assert.throws(() => evening("Owls").score("Foxes", 0, 4), QuizError);
});

test("each round has its own maximum", () => {
  const quiz = evening("Owls");
  quiz.score("Owls", 2, 18);
  assert.equal(quiz.team("Owls").scores.get(2), 18);
});

test("a score can be corrected", () => {
  const quiz = evening("Owls");
  quiz.score("Owls", 0, 4);
  quiz.score("Owls", 0, 5);
  assert.equal(quiz.team("Owls").scores.get(0), 5);
});

test("the sheet shows who is not marked yet", () => {
  const quiz = evening("Owls", "Foxes");
  quiz.score("Foxes", 1, 7);
  assert.deepEqual(roundSheet(quiz, 1), ["Round 2: Music", "Owls: -/10", "Foxes: 7/10"]);
});
