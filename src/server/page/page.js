import { element, render } from "./markdown.js";

const $ = (id) => document.getElementById(id);
const STATUS_MS = 2000;

// ---- What the browser keeps. It may refuse, and the page then forgets on closing. ----

const unsaved = new Map();

function recall(name, fallback) {
  try {
    return unsaved.get(name) ?? JSON.parse(localStorage.getItem(`linnet.${name}`)) ?? fallback;
  } catch {
    return fallback;
  }
}

function keep(name, value) {
  try {
    localStorage.setItem(`linnet.${name}`, JSON.stringify(value));
    unsaved.delete(name);
  } catch {
    unsaved.set(name, value);
    $("problem").textContent = "This browser will not store any more, so the history is not being saved.";
  }
}

// ---- The server ----

async function ask(path, body, signal) {
  const key = recall("key", "");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  let reply;
  try {
    reply = await fetch(path, { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal });
  } catch (problem) {
    throw signal?.aborted ? problem : new Error("The server does not answer.");
  }
  if (reply.status === 401 && !$("unlock").open) $("unlock").showModal();
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply;
}

async function* streamed(path, body, signal) {
  const reader = (await ask(path, body, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    for (const line of lines.map((text) => JSON.parse(text))) {
      if (line.error) throw new Error(line.error);
      yield line;
    }
  }
}

function bytesText(bytes) {
  return bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GiB` : `${Math.round(bytes / 2 ** 20)} MiB`;
}

async function showStatus() {
  if (document.hidden || $("unlock").open) return;
  try {
    const status = await (await ask("linnet/status")).json();
    $("memory").textContent = `${bytesText(status.resident_bytes)} of ${bytesText(status.budget_bytes)}`;
    $("heat").textContent = `heat: ${($("heat").dataset.heat = status.heat)}`;
    if (!$("short-names").firstChild) $("short-names").append(...status.short_names.map((name) => new Option(name)));
  } catch {
    $("memory").textContent = "";
    $("heat").textContent = "not connected";
  }
}

async function showModels(wanted = recall("model", "")) {
  const { models } = await (await ask("api/tags")).json();
  const names = models.filter((one) => one.capabilities.includes("tools")).map((one) => one.name);
  const isWanted = (name) => [wanted, `${wanted}:latest`].some((one) => one.toLowerCase() === name.toLowerCase());
  $("model").replaceChildren(...names.map((name) => new Option(name, name, false, isWanted(name))));
  if (names.length === 0) $("model").append(new Option("No model yet", ""));
  $("first-pull").hidden = names.length > 0;
}

// ---- The chat ----

let chat;
let answering; // Its controller, while an answer comes.

function contentOf({ role, content, thinking, note }) {
  if (role === "user") return [content];
  const thoughts = element("details", { open: !content }, element("summary", {}, "Thinking"), element("div", {}, thinking));
  return [...(thinking ? [thoughts] : []), ...render(content), ...(note ? [element("p", { className: "note" }, note)] : [])];
}

// It follows the answer, unless the reader has scrolled up.
function keepingTheEndInView(change) {
  const view = $("scroller");
  const wasAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 60;
  change();
  if (wasAtEnd) view.scrollTop = view.scrollHeight;
}

function showChat() {
  $("messages").replaceChildren(...chat.messages.map((one) => element("div", { className: `message ${one.role}` }, contentOf(one))));
  $("welcome").hidden = chat.messages.length > 0;
  $("scroller").scrollTop = $("scroller").scrollHeight;
}

function openChat(opened = { id: `${Date.now()}-${Math.random()}`, messages: [] }) {
  answering?.abort();
  chat = opened;
  $("problem").textContent = "";
  // The page was closed before an answer came, and a template may refuse two questions in a row.
  if (chat.messages.at(-1)?.role === "user") setPrompt(chat.messages.pop().content);
  keep("open", chat.id);
  showChat();
}

// Other tabs may have written since, so it reads them again.
function storeChat(changed) {
  const others = recall("chats", []).filter((one) => one.id !== changed.id);
  keep("chats", changed.messages.length > 0 ? [changed, ...others] : others);
}

function showHistory() {
  const rows = recall("chats", []).map((one) => {
    const open = element("button", { className: "title" }, one.messages[0].content.slice(0, 200));
    open.onclick = () => {
      openChat(one);
      $("history").close();
    };
    const remove = element("button", { className: "close" }, "Delete");
    remove.onclick = () => {
      if (one.id === chat.id) {
        chat.messages.length = 0;
        openChat();
      }
      storeChat({ id: one.id, messages: [] });
      showHistory();
    };
    return element("li", {}, open, remove);
  });
  $("chats").replaceChildren(...rows);
}

function noteOn({ done_reason: reason, linnet }) {
  if (linnet.capped) return "Cut short, as the device is hot.";
  if (reason === "length") return "Cut short at the limit of its length.";
  return linnet.dropped_tokens > 0 ? "The start of this chat no longer fits, so the model did not see it." : "";
}

async function receive(messages, answer, view, signal) {
  let pieces = 0;
  let start;
  let frame;
  const draw = () => {
    frame = undefined;
    keepingTheEndInView(() => view.replaceChildren(...contentOf(answer)));
    if (pieces > 3 && answering) $("rate").textContent = `${((pieces - 1) * 1000 / (performance.now() - start)).toFixed(1)} tokens/s`;
  };
  for await (const line of streamed("api/chat", { model: $("model").value, messages }, signal)) {
    start ??= performance.now();
    pieces += 1;
    answer.content += line.message.content;
    answer.thinking += line.message.thinking ?? "";
    frame ??= requestAnimationFrame(draw);
    if (!line.done) continue;
    answer.note = noteOn(line);
    if (line.eval_count > 1) $("rate").textContent = `${(line.eval_count * 1e9 / line.eval_duration).toFixed(1)} tokens/s`;
  }
}

function setPrompt(text) {
  $("prompt").value = text;
  $("prompt").oninput();
}

async function send() {
  const [own, text] = [chat, $("prompt").value.trim()];
  if (answering || !text) return;
  if (!$("model").value) return $("pull").showModal();
  own.messages.push({ role: "user", content: text });
  storeChat(own);
  const messages = own.messages.map(({ role, content }) => ({ role, content }));
  const answer = { role: "assistant", content: "", thinking: "" };
  own.messages.push(answer);
  setPrompt("");
  showChat();
  $("problem").textContent = "";
  const { signal } = (answering = new AbortController());
  [$("send").hidden, $("stop").hidden] = [true, false];
  try {
    await receive(messages, answer, $("messages").lastChild, signal);
  } catch (problem) {
    answer.note = signal.aborted ? "Stopped." : "Broken off.";
    if (!signal.aborted) $("problem").textContent = problem.message;
    // With no answer at all, the question goes back to where it can be sent again.
    if (!answer.content && !answer.thinking) {
      own.messages.splice(-2);
      setPrompt($("prompt").value || text);
    }
  }
  answering = undefined;
  [$("send").hidden, $("stop").hidden] = [false, true];
  storeChat(own);
  if (own !== chat) return;
  if (own.messages.includes(answer)) keepingTheEndInView(() => $("messages").lastChild.replaceChildren(...contentOf(answer)));
  else showChat();
}

// ---- Pulling ----

async function pull() {
  const model = $("pull-name").value.trim() || $("pull-name").placeholder;
  const pulling = new AbortController();
  const showBusy = (isBusy) => {
    $("pull-start").hidden = $("pull-name").disabled = isBusy;
    $("pull-cancel").hidden = $("pull-progress").hidden = !isBusy;
  };
  $("pull-cancel").onclick = () => pulling.abort();
  showBusy(true);
  try {
    for await (const { status, total, completed, digest } of streamed("api/pull", { model }, pulling.signal)) {
      if (total) Object.assign($("pull-progress"), { max: total, value: completed });
      else $("pull-progress").removeAttribute("value");
      $("pull-status").textContent = digest && total ? `${status}: ${bytesText(completed)} of ${bytesText(total)}` : status;
    }
    await showModels(model);
    $("model").onchange();
    $("pull-status").textContent = `${model} is ready.`;
  } catch (problem) {
    $("pull-status").textContent = pulling.signal.aborted ? "Cancelled. Another pull carries on from here." : problem.message;
  }
  showBusy(false);
}

async function unlock() {
  keep("key", $("key").value.trim());
  try {
    await showModels();
    $("unlock").close();
    $("problem").textContent = $("key-problem").textContent = "";
    showStatus();
  } catch (problem) {
    $("key-problem").textContent = problem.message;
  }
}

// ---- Wiring ----

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function showTheme() {
  document.documentElement.dataset.theme = recall("theme", prefersDark.matches ? "dark" : "light");
}

for (const [form, action] of [["composer", send], ["pull-form", pull], ["key-form", unlock]]) {
  $(form).onsubmit = (event) => {
    event.preventDefault();
    action();
  };
}
for (const button of document.querySelectorAll("h2 .close")) button.onclick = () => button.closest("dialog").close();
$("open-pull").onclick = $("first-pull").onclick = () => $("pull").showModal();
$("open-history").onclick = () => {
  showHistory();
  $("history").showModal();
};
$("new-chat").onclick = () => openChat();
$("stop").onclick = () => answering?.abort();
$("model").onchange = () => keep("model", $("model").value);
$("theme").onclick = () => {
  keep("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  showTheme();
};
prefersDark.onchange = showTheme;
document.onvisibilitychange = () => {
  if (answering && chat.messages.at(-1)?.content) storeChat(chat);
};
$("prompt").oninput = () => {
  $("prompt").style.height = "auto";
  $("prompt").style.height = `${$("prompt").scrollHeight}px`;
};
// A phone's keyboard has no Shift and Enter, so there Enter makes a new line.
$("prompt").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  send();
};

showTheme();
openChat(recall("chats", []).find((one) => one.id === recall("open")));
showModels().catch((problem) => ($("problem").textContent = $("unlock").open ? "" : problem.message));
showStatus();
setInterval(showStatus, STATUS_MS);
