// Keeps a page current. The server sends its content anew whenever that differs, and this puts in only the differences,
// so that focus, selections, open folds and what has been typed all stay.

const main = /** @type {HTMLElement} */ (document.getElementById("main"));
const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
const silenceLimit = 10_000;
const retryPause = 1_000;

/** @type {EventSource | undefined} */
let stream;
let timer = 0;

/**
 * Writes times in the reader's own zone.
 * @param {ParentNode} root
 */
function localize(root) {
  for (const time of root.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isClock = time.classList.contains("clock");
    time.title = time.dateTime;
    time.textContent = isClock
      ? moment.toLocaleTimeString([], { hourCycle: "h23" })
      : moment.toLocaleString([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
  }
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchAttributes(shown, wanted) {
  for (const name of new Set([...shown.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) {
      continue;
    }
    if (value === null) {
      shown.removeAttribute(name);
    } else {
      shown.setAttribute(name, value);
    }
  }
}

/**
 * A control that would do something else is never reused: a click or a key that was meant for the old one must not reach the new.
 * @param {Node} shown
 * @param {Node} wanted
 */
function isSameThing(shown, wanted) {
  if (shown instanceof Element && wanted instanceof Element && shown.matches("form, button")) {
    const purpose = ["action", "formaction", "value"];
    if (purpose.some((name) => shown.getAttribute(name) !== wanted.getAttribute(name))) {
      return false;
    }
  }
  return shown.nodeName === wanted.nodeName;
}

/**
 * @param {Node} parent
 * @param {Node} model
 */
function patchChildren(parent, model) {
  const wantedNodes = [...model.childNodes];
  for (const [index, wanted] of wantedNodes.entries()) {
    const shown = parent.childNodes[index];
    if (!shown) {
      parent.appendChild(wanted);
    } else if (!isSameThing(shown, wanted)) {
      shown.replaceWith(wanted);
    } else if (shown instanceof Element && wanted instanceof Element) {
      patchAttributes(shown, wanted);
      patchChildren(shown, wanted);
    } else if (shown.nodeValue !== wanted.nodeValue) {
      shown.nodeValue = wanted.nodeValue;
    }
  }
  while (parent.childNodes.length > wantedNodes.length) {
    parent.childNodes[wantedNodes.length].remove();
  }
}

/**
 * Keeps the end of a log in view, unless the reader has scrolled away from it.
 * @param {() => void} change
 */
function whileFollowing(change) {
  const before = main.querySelector("[data-follows]");
  const wasAtEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 40;
  change();
  const log = main.querySelector("[data-follows]");
  if (log && wasAtEnd) {
    log.scrollTop = log.scrollHeight;
  }
}

/** @param {string} html */
function show(html) {
  const model = document.createElement("template");
  model.innerHTML = html;
  localize(model.content);
  whileFollowing(() => patchChildren(main, model.content));
}

function disconnect() {
  stream?.close();
  clearTimeout(timer);
}

function lose() {
  disconnect();
  offline.hidden = false;
  timer = setTimeout(connect, retryPause);
}

/** @param {boolean} isCurrent */
function hear(isCurrent) {
  offline.hidden = isCurrent;
  clearTimeout(timer);
  timer = setTimeout(lose, silenceLimit);
}

// A hidden tab has no stream, since a browser allows only a few connections to one server.
function connect() {
  disconnect();
  if (document.hidden) {
    return;
  }
  stream = new EventSource(location.href);
  timer = setTimeout(lose, silenceLimit);
  stream.addEventListener("error", lose);
  stream.addEventListener("alive", () => hear(true));
  stream.addEventListener("trouble", () => hear(false));
  stream.addEventListener("content", (event) => {
    hear(true);
    show(JSON.parse(event.data));
  });
  stream.addEventListener("leave", (event) => {
    disconnect();
    location.assign(JSON.parse(event.data));
  });
}

localize(document);
main.querySelector("[data-follows]")?.scrollTo(0, Number.MAX_SAFE_INTEGER);
for (const current of document.querySelectorAll("nav [aria-current]")) {
  const menu = /** @type {HTMLElement} */ (current.parentElement);
  menu.scrollLeft += current.getBoundingClientRect().right - menu.getBoundingClientRect().right + 48;
}
if ("live" in main.dataset) {
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", connect);
}

export {};
