// Show whether the daemon runs, and keep pages with `data-follows` up to date from that address.
// An event only says that there is news. The page is then fetched again, so the server does all rendering.

const STATES = { recording: "Recording", "daemon-down": "Daemon down", stuck: "Daemon stuck", "viewer-down": "Offline" };
const LEAST_PAUSE = 300; // milliseconds between fetches, however fast events come
const AGEING = 5000; // "12s ago" and the timeline move on without any event

const main = document.querySelector("main");
let events = null;
let isFetching = false;
let isStale = false;
let isChecking = false;

function show(state) {
  const light = document.getElementById("state");
  light.dataset.state = state;
  document.body.classList.toggle("not-recording", state !== "recording");
  light.textContent = STATES[state];
  for (const id of ["daemon-down", "stuck", "viewer-down"]) document.getElementById(id).hidden = id !== state;
}

// A daemon that cannot write still holds its connection, so it has to be asked.
async function checkHealth() {
  const isUp = () => ["recording", "stuck"].includes(document.getElementById("state").dataset.state);
  if (document.hidden || isChecking || !isUp()) return;
  isChecking = true;
  const status = await fetch("/api/status").then((answer) => answer.json(), () => null);
  isChecking = false;
  if (status && status.running !== false && isUp()) show(status.healthy ? "recording" : "stuck");
}

async function refresh() {
  isStale = main.hasAttribute("data-follows") && events?.readyState === EventSource.OPEN;
  if (isFetching) return;
  isFetching = true;
  while (isStale) {
    isStale = false;
    const began = performance.now();
    await fetchPage().catch(() => {}); // the stream's own error says that the viewer is gone
    // A page that is slow to make is made less often.
    const pause = Math.max(LEAST_PAUSE, 3 * (performance.now() - began));
    await new Promise((resume) => setTimeout(resume, pause));
  }
  isFetching = false;
}

async function fetchPage() {
  const response = await fetch(location.pathname + main.dataset.follows);
  if (response.status === 404) location.reload(); // its session was forgotten
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const wasAtEnd = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 8;
  patchChildren(main, page.querySelector("main"));
  if (wasAtEnd && document.getElementById("entries")) scrollTo(0, document.documentElement.scrollHeight);
}

// Change only what differs, so that focus, selection and unfolded calls stay as they are.
function patchChildren(parent, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...parent.children]) if (child.id && !ids.has(child.id)) child.remove();
  let old = parent.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    // Text that is left over must not keep an element from meeting its new version.
    while (old instanceof Text && !(wanted instanceof Text)) old = dropAndNext(old);
    const known = wanted.id && findFrom(old, wanted.id);
    while (known && old !== known) old = dropAndNext(old);
    if (old && old.nodeName === wanted.nodeName && old.id === wanted.id) {
      patch(old, wanted);
      old = old.nextSibling;
    } else {
      parent.insertBefore(wanted, old);
      if (wanted.id) wanted.classList.add("arrived");
    }
  }
  while (old) old = dropAndNext(old);
}

function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.data = fresh.data;
    return;
  }
  if (node.classList.contains("arrived")) fresh.classList.add("arrived");
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (["open", "tabindex", "data-said"].includes(name)) continue; // the reader's own doing
    const value = fresh.getAttribute(name);
    if (value === null) node.removeAttribute(name);
    else if (value !== node.getAttribute(name)) node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

function findFrom(node, id) {
  while (node && node.id !== id) node = node.nextSibling;
  return node;
}

function dropAndNext(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// A browser opens only six connections to a server, so a hidden tab gives its own up.
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource("/api/events");
  events.addEventListener("daemon", ({ data }) => {
    const { running, stuck } = JSON.parse(data);
    show(stuck ? "stuck" : running ? "recording" : "daemon-down");
    refresh();
  });
  events.addEventListener("error", () => show("viewer-down"));
  for (const name of ["changed", "session", "touch", "conflict", "forgotten"]) events.addEventListener(name, refresh);
}

document.addEventListener("visibilitychange", listen);
setInterval(() => main.querySelector("#live, .badge.live") && refresh(), AGEING);
setInterval(checkHealth, AGEING);
listen();
