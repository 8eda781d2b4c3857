// Every hook, in the order in which a run meets them. Each gives nothing, which is no opinion. Delete those that you
// do not need: each is a grant that the user is asked for.

import { defineExtension } from "tenon";

const extension = defineExtension();

// A worker starts. A function that you give back is its clean-up. If this fails, so does the call.
extension.on("start", (_ctx) => {
  // return () => console.log("ending");
});

// A session has its first run in this process.
extension.on("session_start", (_event) => {
  // return { context: "The tests run with `make check`." };
});

// Before a prompt is accepted. If this fails, the prompt is blocked.
extension.on("user_prompt", (_event) => {
  // return { block: "That looks like a password." };
  // return { context: "The open ticket is about the login page." };
});

// Before each request to the model. If this fails, the run stops.
extension.on("budget", (_event) => {
  // return { limits: { steps: 20 } };
  // return { stop: "That is enough for today." };
});

// A section of the system prompt, made before each request.
extension.prompt("notes", (_ctx) => {
  // return "Answer in French.";
  return undefined;
});

// The whole system prompt, after the sections.
extension.on("system_prompt", (_event) => {
  // return { text: `${_event.text}\nBe brief.` };
});

// The context is nearly full. Only one extension can hold this. With no verdict, the host summarises.
extension.on("compaction", (_event) => {
  // return { summary: "We renamed the module, and its tests still fail." };
});

// What this one request sends. A reply skips the model.
extension.on("pre_step", (_event) => {
  // return { tools: _event.tools.filter((name) => name !== "shell") };
  // return { reply: { text: "I know that one already." } };
});

// After each reply.
extension.on("response", (_event) => {
  // return { reply: { ..._event, text: _event.text.trim() } };
});

// Before each tool call. A match, such as { kinds: ["shell"] }, can stand before the handler. If this fails, the call
// is denied.
extension.on("policy", (_call) => {
  // return { deny: "Not in this project." };
  // return { ask: "This deletes files." };
});

// Once a call is allowed. A result skips the tool. If this fails, so does the call.
extension.on("tool_handle", (_call) => {
  // return { result: "From the cache." };
});

// After each tool call. With the match { failClosed: true }, a failure here withholds the result.
extension.on("tool_result", (_event) => {
  // return { text: _event.result.text.replaceAll("hunter2", "[hidden]") };
  // return { context: "The linter has two complaints about that file." };
});

// After each step: one request, and the calls that it led to.
extension.on("step_complete", (_event) => {
  // console.log(`step ${_event.step} took ${_event.durationMs} ms`);
});

// A reply calls no tool. Feedback sends the model back to work, up to three times.
extension.on("solver", (_event) => {
  // return { feedback: "The tests still fail." };
});

// Runs have ended. Each comes once and in order, in a transaction.
extension.on("settled", (_runs, _tx) => {
  // _tx.timers.set("follow-up", { at: Date.now() + 60_000 });
});

// A timer is due. It comes once, in the transaction that consumes it.
extension.on("timer", (_timer, _tx) => {
  // console.log(`${_timer.key} is due`);
});

// The process is done with the session.
extension.on("session_end", (_event, _ctx) => {
  // _ctx.notify("Goodbye.");
});

export default extension;
