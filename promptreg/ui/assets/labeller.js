// Labels go to an outbox in localStorage and are sent again until the server says that it has each one.

const OUTBOX = "promptreg:outbox:";
const SETTLE_MS = 300; // a key pressed sooner after an item appears was meant for the one before
const RESEND_MS = 2000;
const IDLE_POLL_MS = 10000;
const HEARTBEAT_MS = 60000;
const ABANDONED_MS = 5 * 60000;
const ALSO = { ArrowLeft: "a", ArrowRight: "b" };
const KEY_LIST = [
  ["A or ←, B or →", "prefer that output"],
  ["T", "a tie"],
  ["P, F", "pass or fail"],
  ["0 to 9", "a point of a scale"],
  ["X", "cannot judge"],
  ["↑, ↓", "move between questions"],
  ["C", "write a comment, before the last answer; Enter or Esc leaves it"],
  ["G", "flag the item for the lead"],
  ["S", "skip; the item goes back to the queue"],
  ["U", "undo the last answer or item"],
  ["?", "show or hide this list"],
];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function keyed(key, label, onclick, className = "") {
  const button = element("button", { type: "button", className }, element("kbd", {}, key.toUpperCase()), " ", label);
  button.onclick = (event) => {
    if (event.detail < 2) onclick();
  };
  return button;
}

class Outbox {
  constructor() {
    this.unstored = new Map(); // what localStorage refused, kept while this tab lives
  }

  all() {
    const stored = Object.keys(localStorage).filter((key) => key.startsWith(OUTBOX));
    const entries = [...stored.map((key) => JSON.parse(localStorage.getItem(key))), ...this.unstored.values()];
    return entries.filter(Boolean).sort((a, b) => a.order - b.order).map((entry) => entry.action);
  }

  add(action) {
    this.order = Math.max(Date.now(), (this.order ?? 0) + 1);
    const entry = { order: this.order, action };
    try {
      localStorage.setItem(OUTBOX + action.id, JSON.stringify(entry));
    } catch {
      this.unstored.set(action.id, entry);
    }
  }

  remove(id) {
    localStorage.removeItem(OUTBOX + id);
    this.unstored.delete(id);
  }
}

class Labeller {
  constructor(parent) {
    this.outbox = new Outbox();
    this.foreign = new Set();
    this.lastSent = this.lastActive = Date.now();
    this.progress = element("span", { className: "progress" });
    this.bar = element("progress", { ariaLabel: "Items that have their labels" });
    this.saving = element("span", { role: "status" });
    this.banner = element("p", { className: "notice plain" });
    this.item = element("div", { className: "item" });
    this.questions = element("div", { className: "questions" });
    this.comment = element("input", { placeholder: "Comment (optional)", ariaLabel: "Comment" });
    this.flag = keyed("g", "Flag", () => this.toggleFlag());
    this.skip = keyed("s", "Skip", () => this.settled() && this.finish("skip"));
    this.undoButton = keyed("u", "Undo", () => this.undo());
    const keys = KEY_LIST.map(([key, does]) => element("span", {}, element("b", {}, key), ` ${does}`));
    this.keyList = element("div", { hidden: true, className: "key-list" }, ...keys);
    const help = keyed("?", "Keys", () => (this.keyList.hidden = !this.keyList.hidden));
    const commenting = keyed("c", "", () => this.comment.focus());
    commenting.ariaLabel = "Write a comment";
    this.tools = element("div", { className: "tools" }, commenting, this.comment, this.flag, this.skip, this.undoButton, help);
    this.root = element(
      "div",
      { className: "pr labeller" },
      element("div", { className: "top" }, this.progress, this.bar, this.saving),
      this.banner,
      this.item,
      element("div", { className: "answering" }, this.questions, this.tools, this.keyList),
    );
    parent.append(this.root);
    this.onKey = this.onKey.bind(this);
    window.addEventListener("keydown", this.onKey, true);
    this.timer = setInterval(() => this.tick(), 500);
  }

  update(data, setStateValue) {
    this.setStateValue = setStateValue;
    if (data.queue !== this.data?.queue) {
      this.history = [];
      this.current = null;
      // The picker that chose this review would take the keys.
      if (this.data?.queue && document.activeElement?.role === "combobox") document.activeElement.blur();
    }
    this.data = data;
    data.saved.forEach((id) => this.outbox.remove(id));
    data.foreign.forEach((id) => this.foreign.add(id));
    this.comment.maxLength = data.longestComment;
    this.root.classList.toggle("idle", !data.queue);
    // The review was closed, or the item went to someone else. An undone item is not in the list until the server knows.
    const isListed = data.items?.some((item) => item.token === this.current?.token);
    if (!this.current || !(isListed || this.isUndone || this.pending().length)) this.show(this.next());
    this.drawStatus();
  }

  pending() {
    return this.outbox.all().filter((action) => !this.foreign.has(action.id));
  }

  next() {
    const last = new Map(this.pending().map((action) => [action.token, action.type]));
    return this.data.items?.find((item) => (last.get(item.token) ?? "undo") === "undo");
  }

  show(item, action = {}) {
    this.current = item;
    this.isUndone = Boolean(action.id);
    this.shownAt = performance.now();
    // Undoing an item takes back its last answer, and leaves the others.
    const kept = action.values?.slice(0, -1) ?? [];
    this.values = (this.data.questions ?? []).map((_, index) => kept[index] ?? null);
    this.active = kept.length;
    this.comment.value = action.comment ?? "";
    this.flag.ariaPressed = String(action.flagged ?? false);
    this.item.dataset.token = item?.token ?? "";
    // The server escaped all of the text in this markup.
    if (item) this.item.innerHTML = item.html;
    else this.item.replaceChildren(element("p", { className: "lead" }, this.pending().length ? "Waiting for the server…" : (this.data.whenEmpty ?? "")));
    for (const control of [this.comment, this.flag, this.skip]) control.disabled = !item;
    this.drawQuestions();
    if (this.history?.length) this.bringIntoView();
  }

  // Each item is read from its top, and one that does not fit gets the whole screen.
  bringIntoView() {
    const { top, bottom } = this.root.getBoundingClientRect();
    if (top < parseFloat(getComputedStyle(this.root).scrollMarginTop) || bottom > innerHeight) this.root.scrollIntoView();
  }

  // Only the question at hand shows its options, which leaves the screen to the outputs.
  drawQuestions() {
    if (!this.current) return this.questions.replaceChildren();
    const { questions } = this.data;
    const { title, text, letter, options } = questions[this.active];
    const steps = questions.map((question, index) => {
      const answer = this.values[index] === null ? "" : `: ${String(this.values[index]).replace("_", " ")}`;
      const step = element("button", { type: "button", ariaPressed: String(index === this.active) }, question.title + answer);
      step.onclick = () => this.turnTo(index);
      return step;
    });
    const buttons = options.map((option) => {
      const button = keyed(option.key, option.label, () => this.answer(this.active, option.value));
      button.ariaPressed = String(this.values[this.active] === option.value);
      return button;
    });
    this.questions.replaceChildren(
      steps[1] ? element("div", { className: "steps" }, ...steps) : "",
      element("div", { className: "asked" }, letter ? element("b", {}, `Output ${letter}: `) : "", text),
      element("div", { className: "options", role: "group", ariaLabel: title }, ...buttons),
    );
    this.item.querySelectorAll(".output").forEach((output) => output.classList.toggle("asked", output.dataset.letter === letter));
  }

  turnTo(index) {
    this.active = Math.min(Math.max(index, 0), this.values.length - 1);
    this.drawQuestions();
  }

  drawStatus() {
    const { mine, done, total, banner, problem } = this.data;
    const waiting = this.pending().length;
    this.progress.textContent = total === undefined ? "" : `You labelled ${mine}. Done: ${done} of ${total} items.`;
    Object.assign(this.bar, { max: total || 1, value: done ?? 0 });
    this.saving.className = `saving badge ${problem ? "bad" : waiting ? "warn" : "good"}`;
    this.saving.textContent = problem ? `✗ ${waiting} pending, not saved` : waiting ? `… ${waiting} pending` : "✓ All saved";
    this.banner.textContent = problem ?? banner ?? "";
    this.banner.hidden = !this.banner.textContent;
    this.undoButton.disabled = !this.history?.length && !this.values?.some((value) => value !== null);
  }

  settled() {
    return Boolean(this.current) && performance.now() - this.shownAt >= SETTLE_MS;
  }

  answer(index, value) {
    if (!this.settled()) return;
    this.values[index] = value;
    const open = this.values.indexOf(null, index);
    this.active = open < 0 ? this.values.indexOf(null) : open;
    if (this.active < 0) return this.finish("label");
    this.drawQuestions();
    this.drawStatus();
  }

  finish(type) {
    const said = { values: type === "label" ? this.values : [], comment: this.comment.value, flagged: this.flag.ariaPressed === "true" };
    const action = this.record(type, this.current, said);
    this.history = [...this.history.slice(-49), { item: this.current, action }];
    this.show(this.next());
    this.send();
  }

  undo() {
    const answered = this.current ? this.values.findLastIndex((value) => value !== null) : -1;
    if (answered >= 0) {
      this.values[answered] = null;
      this.turnTo(answered);
    } else if (this.history.length) {
      const { item, action } = this.history.pop();
      this.record("undo", item, { undoes: action.id });
      this.show(item, action);
      this.send();
    }
  }

  record(type, item, said) {
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const action = { id, type, rater: this.data.rater, token: item.token, ...said };
    this.outbox.add(action);
    return action;
  }

  toggleFlag() {
    if (this.current) this.flag.ariaPressed = String(this.flag.ariaPressed !== "true");
  }

  send() {
    this.lastSent = Date.now();
    this.drawStatus();
    // After the next item is painted. The time makes each sending a change, which is what Streamlit passes on.
    setTimeout(() => this.setStateValue("outbox", { actions: this.pending(), at: Date.now() }), 20);
  }

  tick() {
    if (!this.root.isConnected) return this.stop();
    const quiet = Date.now() - this.lastSent;
    const present = !document.hidden && Date.now() - this.lastActive < ABANDONED_MS && this.data.queue;
    const due = this.pending().length || this.data.problem ? RESEND_MS : present ? (this.current ? HEARTBEAT_MS : IDLE_POLL_MS) : Infinity;
    if (quiet >= due) this.send();
  }

  onKey(event) {
    if (!this.root.isConnected) return this.stop();
    this.lastActive = Date.now();
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || !this.data.queue) return;
    if (event.target === this.comment && ["Enter", "Escape"].includes(event.key)) return this.comment.blur();
    if (event.target.closest?.("input:not([type=checkbox], [type=radio]), textarea, select, [contenteditable]")) return;
    if (event.repeat && ["Enter", " "].includes(event.key) && this.root.contains(event.target)) return event.preventDefault();
    if (event.key.startsWith("Arrow") && event.target.closest?.(".pane")) return; // they scroll it
    const act = this.actionFor(ALSO[event.key] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key));
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act();
  }

  actionFor(key) {
    const questions = this.current ? this.data.questions : [];
    const option = questions[this.active]?.options.find((option) => option.key === key);
    if (option) return () => this.answer(this.active, option.value);
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    if (step && questions[1]) return () => this.turnTo(this.active + step);
    return {
      c: () => this.comment.focus(),
      g: () => this.toggleFlag(),
      s: () => this.settled() && this.finish("skip"),
      u: () => this.undo(),
      "?": () => (this.keyList.hidden = !this.keyList.hidden),
    }[key];
  }

  stop() {
    window.removeEventListener("keydown", this.onKey, true);
    clearInterval(this.timer);
  }
}

export default function ({ parentElement, data, setStateValue }) {
  if (!parentElement.labeller?.root.isConnected) parentElement.labeller = new Labeller(parentElement);
  parentElement.labeller.update(data, setStateValue);
}
