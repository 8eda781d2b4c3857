import { defineExtension, s } from "tenon";

const hello = defineExtension();

hello.tool("hello", {
  description: "Greets someone by name.",
  effect: "read",
  input: s.object({ name: s.string({ description: "Whom to greet.", default: "world" }) }),
  run: ({ name }) => `Hello, ${name}!`,
});

export default hello;
