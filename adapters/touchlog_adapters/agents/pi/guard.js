export default function (pi) {
  pi.on("tool_call", async (call, context) => {
    if (!/edit|write|bash|powershell|filesystem|serena/.test(call.toolName)) return undefined;
    const reason = await askGuard({
      cwd: context.cwd,
      session_id: context.sessionManager.getSessionId(),
      tool_name: call.toolName,
      tool_input: call.input,
    });
    return reason ? { block: true, reason } : undefined;
  });
}
