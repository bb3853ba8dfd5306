async function guard(cwd, session_id, tool_name, tool_input) {
  if (!/edit|write|patch|bash|shell|background_process|filesystem|serena/.test(tool_name)) return;
  const reason = await askGuard({ cwd, session_id, tool_name, tool_input });
  if (reason) throw new Error(reason);
}

// opencode 1 calls `server`, and opencode 2 calls `setup`.
export default {
  id: "touchlog",
  server: async ({ directory }) => ({
    "tool.execute.before": (call, { args }) => guard(directory, call.sessionID, call.tool, args),
  }),
  setup: async (context) => {
    await context.tool?.hook("execute.before", (call) =>
      guard(context.location?.directory, call.sessionID, call.tool, call.input),
    );
  },
};
