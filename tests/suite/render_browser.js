// Scenarios that use a page as a person does: they send events, and look at what is displayed.

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const SHOWN = ".view:not([hidden])";
const drawing = () => one(`${SHOWN} svg`);
const panel = () => one(`${SHOWN} aside`);
const titleOf = (part) => part?.querySelector("title").textContent;
const cardOf = (title) => all(`${SHOWN} .card`).find((card) => titleOf(card) === title);
const boxOf = (card) => card.querySelector("rect").getBoundingClientRect();
const click = (target) => target.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
const press = (key, target = document.body) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const follow = (text) => click([...panel().querySelectorAll("a")].find((link) => link.textContent === text));
const displayedCards = () => all(".card").filter((card) => getComputedStyle(card).display !== "none");

function same(found, expected) {
  const [a, b] = [found, expected].map((value) => JSON.stringify(value));
  if (a !== b) throw new Error(`${a} is not ${b}`);
}

/** The card is selected, and a click on its middle would hit it. */
function selectedInSight(title) {
  same(all(`${SHOWN} .card.selected`).map(titleOf), [title]);
  const box = boxOf(cardOf(title));
  same(titleOf(document.elementFromPoint(box.x + box.width / 2, box.y + 5)?.closest(".card")), title);
}

function type(text) {
  one("#search").value = text;
  one("#search").dispatchEvent(new Event("input"));
}

function play(scenario) {
  let verdict = "passed";
  try {
    scenario();
  } catch (error) {
    verdict = error.stack;
  }
  document.documentElement.replaceChildren(Object.assign(document.createElement("output"), { textContent: verdict }));
}

function panAndZoom() {
  const card = cardOf("Conv stem");
  const start = boxOf(card);
  const moved = () => [boxOf(card).x - start.x, boxOf(card).y - start.y].map(Math.round);
  for (const [name, clientX, clientY] of [["down", 700, 300], ["move", 760, 340], ["up", 760, 340], ["move", 0, 0]]) {
    card.dispatchEvent(new PointerEvent(`pointer${name}`, { bubbles: true, clientX, clientY }));
  }
  click(card);
  same([moved(), panel().hidden], [[60, 40], true]);
  drawing().dispatchEvent(new WheelEvent("wheel", { deltaX: 60, deltaY: 40 }));
  same(moved(), [0, 0]);

  drawing().dispatchEvent(new WheelEvent("wheel", { deltaY: -30, ctrlKey: true, clientX: start.x, clientY: start.y }));
  same([moved(), boxOf(card).width > 1.3 * start.width], [[0, 0], true]);
  click(one("#fit"));
  same(all(".card").every((each) => boxOf(each).height > 0 && boxOf(each).bottom <= innerHeight), true);
}

function searchAndFollowLinks() {
  type("conv");
  same([one("#count").textContent, all(".found").length], ["4 found", 4]);
  type("HEAD.weight");
  press("Enter", one("#search"));
  selectedInSight("MatMul product");
  same(panel().textContent.includes("f32[8,10]"), true);
  follow("flat");
  selectedInSight("Reshape flat");
  follow("product");
  follow("logits");
  selectedInSight("Add logits");
  press("Escape");
  same([panel().hidden, all(".selected").length], [true, 0]);
}

function buffersAndNodes() {
  const nameOf = (buffer) => titleOf(buffer).split(":")[0];
  click(all(".buffer").find((buffer) => nameOf(buffer) === "narrow").querySelector("rect"));
  selectedInSight("Conv narrow");
  click(cardOf("Conv mixed"));
  same(all(".buffer.selected").map(nameOf), ["mixed"]);

  click(all("#tabs button").find((tab) => tab.textContent === "Before"));
  same(boxOf(cardOf("Pad padded")).width > 0, true);
  click(all("#facts td").find((cell) => cell.textContent === "features"));
  selectedInSight("Relu features");
  same(cardOf("Pad padded") === undefined, true);
}

function oddNames() {
  click(one(".card.node"));
  same([panel().textContent.includes("<\/script><b id=marker> ]]> &amp;\\n"), one("#marker")], [true, null]);
}

function manyNodes() {
  same([all(".card.node").length, displayedCards().length < 40], [5000, true]);
  type("tanh t2499");
  press("Enter", one("#search"));
  selectedInSight("Tanh t2499");
  same(displayedCards().length < 40, true);
  click(one("#fit"));
  same([displayedCards().length, getComputedStyle(one(".card text")).display], [5002, "none"]);
}
