// Keeps a mission's page live, and sends what its controls ask for. The server renders all that is shown.
const $ = (id) => document.getElementById(id);
const { api } = $("mission").dataset;
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const freshKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let seq = Number($("mission").dataset.seq);
let shown = seq;

async function post(path, body, headers = {}) {
  const response = await fetch(`${api}/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

function localTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

// What the reader has folded or unfolded stays so. A fold is known by its place and its note's id.
const foldName = (fold) =>
  `${fold.closest("section")?.id} ${fold.querySelector(":scope > summary b")?.textContent}`;

function replace(old, fresh) {
  const open = new Map([...old.querySelectorAll("details")].map((fold) => [foldName(fold), fold.open]));
  for (const fold of fresh.querySelectorAll("details")) fold.open = open.get(foldName(fold)) ?? fold.open;
  localTimes(fresh);
  if (old.innerHTML !== fresh.innerHTML) old.replaceChildren(...fresh.childNodes);
}

let redrawing = false;
async function redraw() {
  if (redrawing) return;
  redrawing = true;
  while (shown < seq) {
    const wanted = seq;
    const response = await fetch(location.pathname).catch(() => null);
    if (response?.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const fresh of page.querySelectorAll("[data-live]")) if ($(fresh.id)) replace($(fresh.id), fresh);
      shown = Math.max(wanted, Number(page.getElementById("mission").dataset.seq));
    }
    await sleep(response?.ok ? 500 : 10000);
  }
  redrawing = false;
}

function connection(text, tone) {
  Object.assign($("connection"), { textContent: text, className: `badge ${tone}` });
}

async function follow() {
  for (let pause = 500; ; pause = Math.min(2 * pause, 30000)) {
    try {
      const { protocols } = await post("tickets");
      const socket = new WebSocket(`${location.origin.replace("http", "ws")}${api}/feed?since=${seq}`, protocols);
      socket.onopen = () => connection("Live", "COMPLETE");
      socket.onmessage = ({ data }) => {
        seq = JSON.parse(data).seq;
        pause = 500;
        redraw();
      };
      await new Promise((closed) => (socket.onclose = closed));
    } catch ({ status }) {
      if (status === 401) return connection("Signed out: reload", "FAILED");
      if (status === 404) return connection("No longer available", "FAILED");
    }
    connection("Reconnecting", "WAITING");
    await sleep(pause);
  }
}

// A request that failed keeps its key, so that sending it again cannot do it twice.
let unconfirmed = {};
async function ask(path, body, tell) {
  const controls = $("said").parentElement;
  if (controls.ariaBusy === "true") return;
  const request = JSON.stringify([path, body]);
  if (unconfirmed.request !== request) unconfirmed = { request, key: freshKey() };
  controls.ariaBusy = "true";
  try {
    const answer = await post(path, body, { "Idempotency-Key": unconfirmed.key });
    unconfirmed = {};
    Object.assign($("said"), { textContent: tell(answer), className: "muted" });
  } catch (error) {
    Object.assign($("said"), { textContent: error.message, className: "muted failed" });
  }
  controls.ariaBusy = "false";
}

$("steer")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = $("text").value;
  ask("guidance", { text, kind: event.submitter?.value || null }, ({ id }) => {
    if ($("text").value === text) $("text").value = "";
    return id ? `Recorded as ${id}.` : "Recorded.";
  });
});
$("text")?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("send").querySelector("button").click();
});
$("moves")?.addEventListener("click", ({ target }) => {
  const { move } = target.dataset;
  if (!move || (move === "archive" && !confirm("Archive this mission? It cannot be resumed."))) return;
  ask(move, undefined, ({ status }) => `The mission is ${status.toLowerCase()}.`);
});

localTimes(document);
follow();
