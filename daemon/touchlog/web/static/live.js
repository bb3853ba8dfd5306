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
  document.body.classList.toggle("offline", state === "viewer-down");
  light.textContent = STATES[state];
  keepingPlace(() => {
    for (const id of ["daemon-down", "stuck", "viewer-down"]) document.getElementById(id).hidden = id !== state;
  });
}

// A daemon that cannot write still holds its connection, so it has to be asked.
async function checkHealth() {
  const isUp = () => ["recording", "stuck"].includes(document.getElementById("state").dataset.state);
  if (document.hidden || isChecking || !isUp()) return;
  isChecking = true;
  const status = await fetch(withToken("/api/status")).then((answer) => answer.json(), () => null);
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
  const response = await fetch(withToken(location.pathname + main.dataset.follows));
  if (response.status === 404) location.reload(); // its session was forgotten
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  keepingPlace(() => patchChildren(main, fresh));
  // The address must give what the page now holds, or Back and a reload would lose the reader's place.
  if (fresh.querySelector("[data-grown]")) history.replaceState(history.state, "", main.dataset.follows + location.hash);
}

// What the reader sees stays where it is, whatever grows above it. The end of a conversation is followed.
function keepingPlace(change) {
  const height = () => document.documentElement.scrollHeight;
  const follows = scrollY > 0 && innerHeight + scrollY >= height() - 8 && document.getElementById("entries");
  const before = scrollY > 0 && !follows ? rowsInView() : [];
  change();
  const shifts = before.filter(({ row }) => row.isConnected).map(({ row, top }) => row.getBoundingClientRect().top - top);
  // The median, because an edit may have moved some of them.
  if (shifts.length) scrollBy(0, shifts.sort((a, b) => a - b)[(shifts.length - 1) >> 1]);
  if (follows) scrollTo(0, height());
}

// Lines that repeat, such as blank ones, tell nothing of the place.
function rowsInView() {
  const rows = [...main.querySelectorAll(".diff tr, .entries > *, .net:not([open]), .row")]
    .filter((row) => row.checkVisibility())
    .map((row) => ({ row, ...row.getBoundingClientRect().toJSON() }))
    .filter(({ top, bottom }) => bottom > 0 && top < innerHeight);
  const alike = Map.groupBy(rows, ({ row }) => row.id || row.lastElementChild.textContent);
  return [...alike.values()].filter((some) => some.length === 1).flat();
}

// Change only what differs, so that focus, selection and unfolded calls stay as they are.
function patchChildren(parent, fresh) {
  const unused = Map.groupBy(parent.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((wanted) => [unused.get(keyOf(wanted))?.shift(), wanted]);
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [node, wanted] of pairs) {
    // An element that is moved loses the focus, so text gives way to it.
    while (node instanceof Element && next instanceof Text) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node ?? wanted, next);
    if (node) patch(node, wanted);
    else if (wanted.id) wanted.classList.add("arrived");
  }
}

// A line of a diff is known by its text, since its numbers change when lines are added above it.
function keyOf(node) {
  if (node.nodeName === "TR") return `${node.className} ${node.lastChild.textContent}`;
  return node.id || node.nodeName;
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

// A browser opens only six connections to a server, so a hidden tab gives its own up.
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(withToken("/api/events"));
  events.addEventListener("daemon", ({ data }) => {
    const { running, stuck } = JSON.parse(data);
    show(stuck ? "stuck" : running ? "recording" : "daemon-down");
    refresh();
  });
  events.addEventListener("error", () => show("viewer-down"));
  for (const name of ["changed", "session", "touch", "conflict", "destroyed", "act", "forgotten"]) events.addEventListener(name, refresh);
}

document.addEventListener("visibilitychange", listen);
setInterval(() => main.querySelector("#live, .badge.live") && refresh(), AGEING);
setInterval(checkHealth, AGEING);
// A restarted viewer refuses the old token, and the browser then gives up. Another tab may bring the new one.
setInterval(() => events?.readyState === EventSource.CLOSED && listen(), AGEING);
listen();
