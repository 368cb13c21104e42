// The Python tab. Only its buttons and keys call runCode: an address never does.

async function runCode(method) {
  if (pythons.python.waiting.length) stopCode();
  const { code } = state;
  byId("printed").replaceChildren();
  say("python");
  codeEditor.underline();
  const reply = await pythons.python.ask({ method, code });
  if (!reply) return;
  if (reply.html) result.show(String(reply.html), Infinity);
  else result.clear();
  say("python", reply.error && String(reply.error));
  if (code === state.code) codeEditor.underlineLine(reply.line);
  if (!reply.html && !reply.error && !byId("printed").textContent)
    byId("printed").append("It ran. To see a circuit, end with a line that has only its Value.");
}

function stopCode() {
  pythons.python.stop();
  pythons.python.start();
}
