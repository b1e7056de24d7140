
const byId = (id) => document.getElementById(id);

/** Strings among `children` become text, never markup. */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** Moves the class `name` from the elements `old` to `fresh`, and returns those. */
function moveClass(name, old, fresh) {
  old.forEach((each) => each.classList.remove(name));
  fresh.forEach((each) => each.classList.add(name));
  return fresh;
}

/** One drawing, with its selection and its search. */
class View {
  static MOST_LINKS = 200;

  /** The buffers of `map`, if there is one, belong to the cards of this drawing. */
  constructor(section, map) {
    Object.assign(this, { section, map, marked: [], found: [], matches: [], isFresh: true });
    Object.assign(this, JSON.parse(section.querySelector("script").textContent));
    this.panel = section.querySelector("aside");
    this.viewport = new Viewport(section.querySelector("svg"));
    this.viewport.svg.addEventListener("click", (event) => {
      const card = event.target.closest(".card");
      if (!this.viewport.wasDragged) this.select(card && Number(card.dataset.card));
    });
    this.tab = element("button", section.dataset.tab);
    this.tab.addEventListener("click", () => show(this));
  }

  /** `null` selects nothing. */
  select(number) {
    this.panel.hidden = number === null;
    this.marked = moveClass("selected", this.marked, number === null ? [] : this.partsOf(number));
    if (number !== null) this.panel.replaceChildren(...this.describe(this.cards[number]));
  }

  visit(number) {
    this.select(number);
    this.viewport.reveal(number, this.panel.offsetWidth);
  }

  /** A card, the wires that leave it, and its buffers. */
  partsOf(number) {
    const wires = this.section.querySelectorAll(`.wire[data-from="${number}"]`);
    const buffers = this.map?.querySelectorAll(`[data-card="${number}"]`) ?? [];
    return [this.viewport.cards[number].element, ...wires, ...buffers];
  }

  link(number, text) {
    const link = Object.assign(element("a", text), { href: "#" });
    link.addEventListener("click", (event) => {
      event.preventDefault();
      this.visit(number);
    });
    return link;
  }

  describe(card) {
    const part = (title, rows) => (rows.length ? [element("h3", title), ...rows] : []);
    const results = card.results.map((position) => this.values[position]);
    const users = [...new Set(results.flatMap((value) => value.users))];
    const user = (number) => element("div", element("b", this.cards[number].op), this.link(number, this.cards[number].name));
    const more = users.length > View.MOST_LINKS ? [element("p", `and ${users.length - View.MOST_LINKS} more`)] : [];
    return [
      element("h2", card.op),
      element("p", card.name),
      ...card.faults.map((fault) => element("pre", fault)),
      ...part("Attributes", card.attributes.map(([name, text]) => element("div", element("b", name), element("code", text)))),
      ...part("Operands", card.operands.map(([role, position]) => this.describeValue(this.values[position], card, element("b", role)))),
      ...part("Results", results.map((value) => this.describeValue(value, card))),
      ...part("Users", [...users.slice(0, View.MOST_LINKS).map(user), ...more]),
      ...part("Made from", card.origins.map((origin) => element("p", origin))),
    ];
  }

  describeValue(value, card, ...before) {
    const leadsAway = value.source !== null && this.cards[value.source] !== card;
    const name = leadsAway ? this.link(value.source, value.name) : value.name;
    return element("div", ...before, name, element("p", element("code", value.type)), element("p", value.notes.join(" · ")));
  }

  /** Marks the cards whose op, name, weights or results hold every word of `query`. */
  search(query) {
    this.texts ??= this.cards.map((card) => {
      const weights = card.operands.map(([, position]) => this.values[position]).filter((value) => value.source === null);
      const values = [...weights, ...card.results.map((position) => this.values[position])];
      return [card.op, card.name, ...values.map((value) => value.name)].join("\n").toLowerCase();
    });
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const isMatch = (number) => words.length && words.every((word) => this.texts[number].includes(word));
    this.matches = [...this.texts.keys()].filter(isMatch);
    this.position = null;
    this.found = moveClass("found", this.found, this.matches.map((number) => this.viewport.cards[number].element));
    byId("count").textContent = words.length ? `${this.matches.length} found` : "";
  }

  /** Visits the next match, or with -1 the one before. */
  stepThroughMatches(step) {
    const count = this.matches.length;
    if (!count) return;
    this.position = ((this.position ?? (step > 0 ? -1 : 0)) + step + count) % count;
    byId("count").textContent = `${this.position + 1} of ${count}`;
    this.visit(this.matches[this.position]);
  }
}

const views = [...document.querySelectorAll(".view")].map((section, index) => new View(section, index ? null : byId("map")));
let shown;

function show(view) {
  shown = view;
  for (const other of views) {
    other.section.hidden = other !== view;
    other.tab.setAttribute("aria-pressed", other === view);
  }
  if (view.isFresh) view.viewport.home();
  view.isFresh = false;
  view.search(byId("search").value);
}

const KEYS = {
  "/": () => byId("search").select(),
  "+": () => shown.viewport.zoom(1.4),
  "=": () => shown.viewport.zoom(1.4),
  "-": () => shown.viewport.zoom(1 / 1.4),
  0: () => shown.viewport.fit(),
  Home: () => shown.viewport.home(),
  Escape: () => shown.select(null),
  ArrowUp: () => shown.viewport.moveBy(0, 80),
  ArrowDown: () => shown.viewport.moveBy(0, -80),
  ArrowLeft: () => shown.viewport.moveBy(80, 0),
  ArrowRight: () => shown.viewport.moveBy(-80, 0),
};

addEventListener("keydown", (event) => {
  if (event.target === byId("search")) {
    if (event.key === "Enter") shown.stepThroughMatches(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") event.target.blur();
  } else if (KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["fit", "0"]]) {
  byId(id).addEventListener("click", KEYS[key]);
}
byId("search").addEventListener("input", (event) => shown.search(event.target.value));
for (const linking of document.querySelectorAll("#facts, #map")) {
  linking.addEventListener("click", (event) => {
    const target = event.target.closest("[data-card]");
    if (!target) return;
    show(views[0]);
    shown.visit(Number(target.dataset.card));
  });
}
if (views.length > 1) byId("tabs").append(...views.map((view) => view.tab));
show(views[0]);
