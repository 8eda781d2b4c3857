// How a client shows a goal.

import type { Action, Presentation, Tone } from "tenon";
import { isPursued, type Goal } from "./goal.ts";

const CANCEL: Action = { label: "Cancel goal", command: "cancel" };
const RESUME: Action = { label: "Resume", command: "resume" };
const TONES: Record<Goal["status"], Tone> = {
  active: "running",
  waiting: "muted",
  paused: "muted",
  blocked: "attention",
  spent: "attention",
  met: "done",
};

export function present(goal: Goal): Presentation {
  const { objective, status, note, runs, budget } = goal;
  const tone = TONES[status];
  const actions = status === "met" ? [] : isPursued(goal) ? [CANCEL] : [RESUME, CANCEL];
  return {
    chips: [{ text: `Goal ${status}, ${runs}/${budget} runs`, tone }],
    rows: [{ id: "goal", title: objective, detail: note, tone, actions }],
    ...(status === "waiting" && { waiting: { summary: note, cancel: CANCEL } }),
  };
}
