// The theme, buttons and keys. It runs before the page is drawn, so that the theme never flashes.
"use strict";

const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(selector)];

// A browser that blocks storage throws; the choice then lasts for one page.
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

withStorage((storage) => {
  if (storage.theme) root.dataset.theme = storage.theme;
});

// A cookie of 127.0.0.1 would go to all its ports, so there the token lies in this origin's storage.
const address = new URL(location);
const isLocked = root.hasAttribute("data-locked");
const offered = location.hostname.endsWith(".localhost") || isLocked ? null : address.searchParams.get("token");
if (offered) withStorage((storage) => (storage.token = offered));

function withToken(target) {
  let token = offered;
  withStorage((storage) => (token = storage.token));
  const url = new URL(target, location);
  if (token) url.searchParams.set("token", token);
  return url;
}

// The token need not stay in the address bar or in a copied link. A reload is then refused, and tried again with it.
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
} else if (isLocked && withToken(address).searchParams.has("token")) {
  location.replace(withToken(address));
}

const actions = {
  theme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    withStorage((storage) => (storage.theme = root.dataset.theme));
  },
  help: () => document.getElementById("help")?.showModal(),
  back: () => history.back(),
  unfold() {
    const steps = all("details.step");
    const open = steps.some((step) => !step.open);
    for (const step of steps) step.open = open;
  },
  async copy(button) {
    const code = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.dataset.said = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.dataset.said = "Selected; copy it with the keyboard";
    }
    setTimeout(() => delete button.dataset.said, 2000);
  },
};

function moveFocus(step) {
  const rows = all("[data-row]");
  const current = rows.indexOf(document.activeElement.closest("[data-row]"));
  const firstInView = rows.find((row) => row.getBoundingClientRect().top > 48);
  const row = current < 0 ? firstInView : rows[current + step];
  if (!row) return;
  if (!row.matches("a, summary")) row.tabIndex = -1;
  row.focus();
}

const keys = {
  "/": () => (document.getElementById("search") ?? document.getElementById("quick-search"))?.select(),
  "?": actions.help,
  t: actions.theme,
  e: actions.unfold,
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  "[": () => document.querySelector("a[rel=prev]")?.click(),
  "]": () => document.querySelector("a[rel=next]")?.click(),
  gn: () => location.assign("/"),
  gs: () => location.assign("/sessions"),
  gu: () => location.assign("/dirty"),
  gr: () => location.assign("/report"),
  gf: () => location.assign("/files"),
};
let previousKey = "";

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // AltGr, which some layouts need for brackets, counts as Ctrl and Alt together.
  if (event.metaKey || event.ctrlKey !== event.altKey) return;
  if (target.closest("input, select, dialog")) {
    if (key === "Escape") target.blur();
    return;
  }
  if (key === "Enter" && target.matches("div[data-row]")) target.querySelector("a")?.click();
  const action = keys[previousKey + key] ?? keys[key];
  previousKey = key;
  if (action) {
    event.preventDefault();
    action();
  }
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) actions[button.dataset.action](button);
  const download = event.target.closest("#export a");
  if (download) download.href = withToken(download.href);
});

// After Back, a form must show the filters of the list below it, not those that were chosen next.
addEventListener("pageshow", ({ persisted }) => persisted && all("form.filters").forEach((form) => form.reset()));

// A link to a call shows what the call did. An address such as SESSION:N or FILE:LINE names a place too.
function showTarget() {
  const target = document.getElementById(location.hash.slice(1)) ?? document.querySelector(".chosen");
  if (!location.hash) target?.scrollIntoView();
  if (target?.matches("details")) target.open = true;
  target?.querySelector("mark.best")?.scrollIntoView({ block: "center" });
}

// After Back or a reload, the browser scrolls to where the reader was. That is the same place only if
// the same calls and files are unfolded.
function restoreFolds() {
  for (const [id, isOpen] of Object.entries(history.state?.folds ?? {})) document.getElementById(id)?.toggleAttribute("open", isOpen);
}

function saveFolds() {
  const folds = Object.fromEntries(all("details[id]").map((fold) => [fold.id, fold.open]));
  history.replaceState({ folds }, "");
}

let savingFolds = null;
// "Unfold all" toggles hundreds at once, and browsers limit how often the history may change.
function saveFoldsSoon() {
  clearTimeout(savingFolds);
  savingFolds = setTimeout(saveFolds);
}

addEventListener("DOMContentLoaded", () => {
  const isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  if (isReturn) restoreFolds();
  else showTarget();
  document.addEventListener("toggle", saveFoldsSoon, { capture: true });
});
addEventListener("hashchange", showTarget);
