// The list moves at once and tells the server which row it is on, so quick key presses are never lost.

const STEPS = { j: 1, n: 1, ArrowRight: 1, k: -1, p: -1, ArrowLeft: -1 };
const STEPS_IN_LIST = { ArrowDown: 1, ArrowUp: -1 };
const TRIAGE_KEYS = ["0", "1", "2", "3", "4"];
const SETTLE_MS = 300; // a finding given sooner after a case appears was meant for the one before
const FIELDS = "input:not([type=checkbox]), textarea, [contenteditable]";

class CaseList {
  constructor(parent) {
    this.root = document.createElement("div");
    this.root.className = "pr case-list";
    this.root.innerHTML = `
      <div class="pager">
        <button type="button" aria-label="Previous page">‹</button>
        <span class="quiet" role="status"></span>
        <button type="button" aria-label="Next page">›</button>
      </div>
      <div role="listbox" aria-label="Cases" tabindex="0"></div>
      <div class="quiet">Next case: J or →. Previous: K or ←.</div>`;
    parent.append(this.root);
    [this.back, this.forward] = this.root.querySelectorAll("button");
    this.place = this.root.querySelector("[role=status]");
    this.rows = this.root.querySelector("[role=listbox]");
    this.back.onclick = () => this.pick(this.data.start - this.data.size);
    this.forward.onclick = () => this.pick(this.data.start + this.data.size);
    this.rows.onclick = (event) => {
      const row = event.target.closest("[data-index]");
      if (row) this.pick(Number(row.dataset.index));
    };
    this.onKey = this.onKey.bind(this);
    window.addEventListener("keydown", this.onKey);
    this.guardTriage = this.guardTriage.bind(this);
    window.addEventListener("keydown", this.guardTriage, true);
    // Streamlit ignores the triage keys while a field has the focus, so a finished field hands it back.
    const handBack = ({ type, key, target }) => {
      const isTicked = (type === "click" || key === " ") && target.closest(".st-key-triage [data-testid=stCheckbox]");
      const isEntered = key === "Enter" && target.closest(".st-key-triage [data-testid=stTextInput]");
      if (isTicked || isEntered) setTimeout(() => this.rows.focus({ preventScroll: true }), 50);
    };
    for (const type of ["click", "keyup"]) parent.closest("[data-testid=stHorizontalBlock]")?.addEventListener(type, handBack, true);
  }

  update(data, setStateValue) {
    this.setStateValue = setStateValue;
    const waiting = this.nonce && this.nonce !== data.nonce && data.list === this.data.list;
    // The server escaped all of the text in this markup.
    if (data.rows !== this.data?.rows) this.rows.innerHTML = data.rows;
    if (this.data && data.case !== this.data.case) this.changedAt = performance.now();
    this.data = data;
    if (!waiting) [this.index, this.nonce] = [data.index, null];
    this.draw();
  }

  draw() {
    const { start, size, total } = this.data;
    const count = total.toLocaleString("en");
    this.place.textContent = this.index < 0 || !total ? `${count} cases` : `Case ${(this.index + 1).toLocaleString("en")} of ${count}`;
    this.back.disabled = start === 0;
    this.forward.disabled = start + size >= total;
    for (const row of this.rows.children) {
      row.ariaSelected = String(Number(row.dataset.index) === this.index);
      if (row.ariaSelected === "false") continue;
      this.rows.setAttribute("aria-activedescendant", row.id);
      const lowest = row.offsetTop + row.offsetHeight - this.rows.clientHeight;
      this.rows.scrollTop = Math.min(Math.max(this.rows.scrollTop, lowest), row.offsetTop);
    }
  }

  pick(index) {
    index = Math.min(Math.max(index, 0), this.data.total - 1);
    if (index === this.index || index < 0) return;
    [this.index, this.nonce] = [index, `${Date.now()}:${index}`];
    this.draw();
    this.setStateValue("pick", { list: this.data.list, index, nonce: this.nonce });
  }

  // Until the server has drawn the chosen case, the triage buttons are still those of the one before.
  guardTriage(event) {
    if (!this.root.isConnected) return window.removeEventListener("keydown", this.guardTriage, true);
    if (!TRIAGE_KEYS.includes(event.key) || event.target.closest?.(FIELDS)) return;
    const isStale = this.nonce || document.querySelector(".st-key-triage [data-stale=true]");
    if (isStale || event.repeat || performance.now() - this.changedAt < SETTLE_MS) event.stopPropagation();
  }

  onKey(event) {
    if (!this.root.isConnected) return window.removeEventListener("keydown", this.onKey);
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target.closest?.(FIELDS)) return;
    const usesArrows = event.target.closest?.("[role=tablist], [role=radiogroup], [role=toolbar], .pane");
    const step = (event.target === this.rows && STEPS_IN_LIST[event.key]) || (!(usesArrows && event.key.length > 1) && STEPS[event.key]);
    if (!step) return;
    event.preventDefault();
    this.pick(this.index + step);
    // Someone stepping through cases wants the screen for them.
    if (this.root.getBoundingClientRect().top > innerHeight / 3) this.root.scrollIntoView({ behavior: "smooth" });
  }
}

export default function ({ parentElement, data, setStateValue }) {
  if (!parentElement.caseList?.root.isConnected) parentElement.caseList = new CaseList(parentElement);
  parentElement.caseList.update(data, setStateValue);
}
