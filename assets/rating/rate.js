// The rater's page. Every text goes in through textContent, so none of it is ever read as HTML.

const base = location.pathname;
const $ = (id) => document.getElementById(id);
const CHOICES = [[1, 2], [2, 1], [1, 1]]; // The ranks that the keys 1, 2 and 3 stand for.
const OFFLINE = "The server did not answer. Your earlier answers are safe. Check your connection and try again.";
const LONG_CAPTION = 80; // With more letters than this, a caption takes the whole width and its ranks go below.
const PATIENCE_MS = 45_000;
const SLOW_MS = 300; // A shorter wait shows no message, which would only flicker.
const NEWER_ANSWER = 412;

let study, item, pictureUrl, position, ranks, cursor, shownAt;
let screen = null;
let busy = false;
let overtaken = null; // What was entered here for an item that has been answered elsewhere since.

// What is entered but not saved, by position. It outlasts going back and, where the browser allows storage, a reload.
const drafts = {};
try {
  Object.assign(drafts, JSON.parse(sessionStorage.getItem(base)));
} catch {}

function keepDraft() {
  if (!item) return;
  clock(screen === "item");
  drafts[item.position] = { ...entered(), version: item.version, seconds: item.seconds, changed: changed() };
  try {
    sessionStorage.setItem(base, JSON.stringify(drafts));
  } catch {}
}

const entered = () => ({ ranks, comment: $("comment").value });
const changed = () => !alike(entered(), item);

// The server closes the gaps between ranks and trims a comment, so answers are compared in that form.
function alike(one, other) {
  const order = (ranks) => String(ranks.map((rank) => rank && new Set(ranks.filter((each) => each <= rank)).size));
  return order(one.ranks) === order(other.ranks) && one.comment.trim() === other.comment.trim();
}

async function request(path, options) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(base + path, { ...options, signal }).catch(() => null);
  if (response?.ok) return response;
  const reason = await response?.json().catch(() => null);
  if (reason?.error && [404, 410].includes(response.status)) show(null);
  throw Object.assign(new Error(reason?.error ?? OFFLINE), { status: response?.status });
}

// One step at a time: a click or key that comes while the last one is on its way is dropped.
async function step(waiting, work) {
  if (busy) return;
  busy = $("comment").readOnly = true;
  const timer = setTimeout(wait, SLOW_MS, waiting);
  try {
    await work();
    complain("");
  } catch (error) {
    complain(error.message);
  }
  clearTimeout(timer);
  wait("");
  busy = $("comment").readOnly = false;
}

function wait(message) {
  $("waiting").textContent = message;
  document.querySelector("main").ariaBusy = message !== "";
}

function complain(message) {
  $("problem").textContent = message;
  $("problem").hidden = !message;
}

function show(name) {
  clock(name === "item");
  screen = name;
  for (const id of ["welcome", "item", "done"]) $(id).hidden = id !== name;
  $("header").hidden = $("steps").hidden = name !== "item" && name !== "done";
  $("next").hidden = name !== "item";
  $("missing").hidden = name !== "item" || answered();
  scrollTo(0, 0);
}

// Time counts only while the item is on screen.
function clock(running) {
  if (shownAt) item.seconds += (performance.now() - shownAt) / 1000;
  shownAt = running && !document.hidden ? performance.now() : null;
}

async function open(wanted) {
  if (wanted < study.total) {
    const [next, picture] = await Promise.all([
      request(`/items/${wanted}`).then((response) => response.json()),
      request(`/items/${wanted}/picture`).then((response) => response.blob()),
    ]);
    const image = Object.assign(new Image(), { src: URL.createObjectURL(picture), alt: "The picture to judge" });
    await image.decode();
    URL.revokeObjectURL(pictureUrl);
    keepDraft();
    clock(false);
    const blank = next.options.length === 1 ? [1] : next.options.map(() => null);
    [item, pictureUrl, cursor] = [{ ...next, ranks: next.ranks ?? blank, position: wanted }, image.src, 0];
    const draft = drafts[wanted];
    const current = draft?.version === item.version;
    overtaken = draft?.changed && !current && !alike(draft, item) ? draft : null;
    if (current) item.seconds = Math.max(item.seconds, draft.seconds);
    draw(image);
    enter(current ? draft : item);
  } else overtaken = null;
  position = wanted;
  $("count").textContent = wanted < study.total ? `${wanted + 1} of ${study.total}` : "Finished";
  Object.assign($("progress"), { max: study.total, value: study.answered });
  $("back").disabled = wanted === 0;
  show(wanted < study.total ? "item" : "done");
  $("question").focus({ preventScroll: true });
  $("overtaken").hidden = !overtaken;
  if (overtaken) reveal($("answer"));
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function frame(image, boxes) {
  const node = element("span", { className: "frame" }, image.cloneNode());
  node.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
  for (const [left, top, right, bottom] of boxes) {
    const box = node.appendChild(element("span", { className: "box" }));
    if (right - left === 1 && bottom - top === 1) box.classList.add("whole");
    box.style.inset = [top, 1 - right, 1 - bottom, left].map((side) => `${100 * side}%`).join(" ");
  }
  return node;
}

const choosing = () => !study.ranking && item.options.length === 2;

function draw(image) {
  const regions = study.task === "regions";
  const rows = item.options.map((option, row) => {
    const content = regions ? [frame(image, option.boxes)] : [];
    // Above a picture, a check's words cannot fall off the foot of a phone.
    if (option.text) content.unshift(element("span", { textContent: option.text }));
    if (choosing()) {
      const key = element("kbd", { textContent: row + 1 });
      return element("button", { className: "choice", onclick: () => choose(row) }, key, ...content);
    }
    if (item.options.length > 1) {
      const buttons = item.options.map((_, place) =>
        element("button", { textContent: place + 1, ariaLabel: `Rank ${place + 1}`, onclick: () => rank(row, place + 1) }));
      content.push(element("div", { className: "ranks", role: "group", ariaLabel: option.text }, ...buttons));
    }
    return element("div", { className: item.options.length > 1 ? "option" : "option only" }, ...content);
  });
  $("stage").className = study.task;
  $("stage").classList.toggle("long", item.options.some((option) => option.text?.length > LONG_CAPTION));
  $("question").textContent = item.options.length > 1 ? item.question : "Nothing to choose here";
  $("picture").replaceChildren(...(regions ? [] : [frame(image, item.boxes)]));
  $("options").replaceChildren(...rows);
  $("tie").hidden = !choosing() || study.task === "causal";
  $("hint").replaceChildren(...hint());
}

function enter(answer) {
  ranks = answer.ranks;
  $("comment").value = answer.comment;
  $("note").open = answer.comment !== "";
  mark();
}

// It is only put back on screen. The other tab's answer stands until the rater saves, and its comment is kept too.
function bringBack() {
  if (busy) return;
  const [theirs, mine] = [item.comment, overtaken.comment.trim()];
  const comment = theirs.includes(mine) ? theirs : mine.includes(theirs) ? mine : `${theirs}\n${mine}`;
  enter({ ranks: overtaken.ranks, comment: comment.slice(0, $("comment").maxLength) });
  overtaken = null;
  $("overtaken").hidden = true;
}

function hint() {
  if (item.options.length === 1) return ["The programs all gave this same answer, so they tie. Go on."];
  if (choosing()) return [];
  const keys = element("span", { className: "keys", textContent: " Type the ranks in turn; ↑ and ↓ move between them." });
  return ["1 is best. Give equal ones the same number.", keys];
}

function mark() {
  const rows = [...$("options").children];
  if (choosing()) {
    [...rows, $("tie")].forEach((button, key) => (button.ariaPressed = String(ranks) === String(CHOICES[key])));
  } else {
    rows.forEach((node, row) => {
      node.classList.toggle("current", row === cursor && rows.length > 1);
      node.classList.remove("wanted");
      node.querySelectorAll("button").forEach((button, place) => (button.ariaPressed = ranks[row] === place + 1));
    });
  }
  const left = ranks.filter((rank) => rank === null).length;
  $("next").disabled = left > 0;
  $("missing").hidden = left === 0;
  const toRank = `${left} still to rank. Show ${left > 1 ? "the next" : "it"}`;
  $("missing").textContent = choosing() ? "Choose an answer to go on" : toRank;
}

// The footer lies over the foot of the page, so an option must come to rest above it.
function reveal(node) {
  const footer = document.querySelector("footer").offsetHeight;
  node.style.scrollMarginBottom = `${footer + 20}px`;
  node.scrollIntoView({ block: "nearest" });
}

function revealMissing() {
  if (choosing()) return reveal($("options"));
  move(ranks.indexOf(null));
  const option = $("options").children[cursor];
  option.classList.add("wanted");
  reveal(option);
  reveal(option.querySelector(".ranks")); // A paragraph may not fit, and it is the ranks that are wanted.
}

function followMark() {
  const marked = $("answer").querySelector(".option.current, .choice[aria-pressed=true]");
  if (marked) reveal(marked);
}

function choose(key) {
  if (busy || key > ($("tie").hidden ? 1 : 2)) return;
  ranks = CHOICES[key];
  mark();
}

function rank(row, value) {
  if (busy || value > ranks.length) return;
  ranks = ranks.map((old, at) => (at === row ? value : old));
  move(row + 1);
}

function move(row) {
  cursor = (row + ranks.length) % ranks.length;
  mark();
}

// Returns false if the item has a newer answer than the one that this tab saw. That one is then on screen.
async function save() {
  clock(true);
  const answer = entered();
  const body = JSON.stringify({ ...answer, seconds: item.seconds, replaces: item.version });
  const options = { method: "PUT", headers: { "Content-Type": "application/json" }, body };
  try {
    const response = await request(`/items/${position}`, options);
    Object.assign(item, answer, { version: response.headers.get("Answer-Version") });
  } catch (error) {
    if (error.status !== NEWER_ANSWER) throw error;
    study = await (await request("/progress")).json();
    if (!changed()) return true; // The rater is only passing through.
    await open(position);
    return false;
  }
  study.answered = Math.max(study.answered, position + 1);
  return true;
}

const answered = () => screen === "item" && !ranks.includes(null);

function start() {
  step("Loading…", async () => (position === undefined ? open(0) : show(position < study.total ? "item" : "done")));
}

function forward() {
  if (!answered()) return revealMissing();
  step("Saving your answer…", async () => (await save()) && open(position + 1));
}

// A change to an earlier answer is saved whichever way the rater leaves it. A first answer waits as a draft.
function back() {
  if (position === 0) return;
  const saving = answered() && item.version !== null;
  step(saving ? "Saving your answer…" : "Loading…", async () => (!saving || (await save())) && open(position - 1));
}

function press(event) {
  const { key, target } = event;
  if (event.repeat || event.altKey || event.ctrlKey || event.metaKey || target.matches("textarea")) return;
  // Enter presses whatever has the focus, except an answer that is already chosen.
  if (key === "Enter" && target.matches("summary, button:not([aria-pressed=true])")) return;
  if (screen === "welcome" && key === "Enter") start();
  else if (screen === "done" && key === "ArrowLeft") back();
  else if (screen !== "item") return;
  else if (key === "Enter" || key === "ArrowRight") forward();
  else if (key === "ArrowLeft") back();
  else if (/^[1-9]$/.test(key)) {
    choosing() ? choose(key - 1) : rank(cursor, Number(key));
    $("question").focus({ preventScroll: true });
    followMark();
  } else if (!choosing() && (key === "ArrowDown" || key === "ArrowUp")) {
    move(cursor + (key === "ArrowUp" ? -1 : 1));
    followMark();
  } else return;
  document.body.classList.add("typing");
  event.preventDefault();
}

// The second click of a double click would otherwise land on the next item.
const once = (action) => (event) => event.detail < 2 && action();
$("start").onclick = once(start);
$("next").onclick = once(forward);
$("back").onclick = back;
$("missing").onclick = once(revealMissing);
$("steps").onclick = (event) => {
  const missed = event.target === $("steps") && !$("missing").hidden; // A tap on a grey button falls through to here.
  if (missed && event.detail < 2) revealMissing();
};
$("unsaved").onclick = bringBack;
$("tie").onclick = () => choose(2);
$("help").onclick = () => {
  $("start").textContent = "Carry on";
  show("welcome");
};
document.addEventListener("keydown", press);
document.addEventListener("visibilitychange", keepDraft); // Leaving or reloading the page also hides it.
addEventListener("pagehide", keepDraft);

step("Loading…", async () => {
  study = await (await request("/progress")).json();
  $("name").textContent = study.name;
  $("total").textContent = study.total === 1 ? "1 item" : `${study.total} items`;
  $("instructions").textContent = study.instructions;
  document.querySelector(`[data-task="${study.task}"]`).hidden = false;
  const unsaved = Object.keys(drafts).find((at) => drafts[at].changed);
  if (unsaved) await open(Number(unsaved));
  else if (study.answered) await open(study.answered);
  else show("welcome");
});
