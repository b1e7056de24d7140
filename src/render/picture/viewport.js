"use strict";

/** Pans and zooms a drawing. Only the cards in sight are displayed, which keeps large ones quick. */
class Viewport {
  /** Below this scale text cannot be read, and is left out. */
  static LEGIBLE = 0.35;

  constructor(svg) {
    this.svg = svg;
    this.canvas = svg.firstElementChild;
    this.size = { width: Number(svg.dataset.width), height: Number(svg.dataset.height) };
    this.cards = [];
    for (const element of svg.querySelectorAll(".card")) {
      const [x, y] = element.getAttribute("transform").match(/-?\d+/g).map(Number);
      const [width, height] = ["width", "height"].map((side) => Number(element.children[1].getAttribute(side)));
      this.cards[element.dataset.card] = { element, x, y, width, height, isNear: false };
    }
    Object.assign(this, { x: 0, y: 0, scale: 1, wasDragged: false });
    svg.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.onPress(event));
    new ResizeObserver(() => this.moveBy(0, 0)).observe(svg);
  }

  get window() {
    return this.svg.getBoundingClientRect();
  }

  get fittingScale() {
    return Math.min(1, this.window.width / this.size.width, this.window.height / this.size.height);
  }

  onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 16;
    if (event.ctrlKey || event.metaKey) {
      const turn = Math.max(-30, Math.min(30, event.deltaY * pixels));
      this.zoom(Math.exp(-turn / 100), event.clientX - this.window.left, event.clientY - this.window.top);
    } else {
      this.moveBy(-event.deltaX * pixels, -event.deltaY * pixels);
    }
  }

  onPress(press) {
    if (press.button !== 0) return;
    const [start, drag] = [{ x: this.x, y: this.y }, new AbortController()];
    const follow = (move) => {
      const [x, y] = [move.clientX - press.clientX, move.clientY - press.clientY];
      this.wasDragged ||= Math.hypot(x, y) > 3;
      if (this.wasDragged) this.moveTo(start.x + x, start.y + y, this.scale);
    };
    this.wasDragged = false;
    addEventListener("pointermove", follow, { signal: drag.signal });
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => drag.abort(), { signal: drag.signal });
    }
  }

  moveBy(x, y) {
    this.moveTo(this.x + x, this.y + y, this.scale);
  }

  /** Zooms around a point of the window. */
  zoom(factor, x = this.window.width / 2, y = this.window.height / 2) {
    const scale = Math.min(4, Math.max(this.fittingScale / 2, this.scale * factor));
    const change = scale / this.scale;
    this.moveTo(x - (x - this.x) * change, y - (y - this.y) * change, scale);
  }

  fit() {
    const [{ width, height }, scale] = [this.window, this.fittingScale];
    this.moveTo((width - this.size.width * scale) / 2, (height - this.size.height * scale) / 2, scale);
  }

  /** Shows the whole graph if it can be read that way, and otherwise its top. */
  home() {
    if (this.fittingScale > 0.7 || !this.cards.length) return this.fit();
    const first = this.cards.reduce((best, card) => (card.y < best.y ? card : best));
    const middle = this.size.width < this.window.width ? this.size.width / 2 : first.x + first.width / 2;
    this.moveTo(this.window.width / 2 - middle, 0, 1);
  }

  /** Brings a card to the middle of what the panel leaves free. */
  reveal(number, panelWidth) {
    const [card, { width, height }, scale] = [this.cards[number], this.window, Math.max(this.scale, 0.8)];
    const x = card.x + Math.min(card.width, 400) / 2;
    this.moveTo((width - panelWidth) / 2 - x * scale, height / 2 - (card.y + 30) * scale, scale);
  }

  moveTo(x, y, scale) {
    // A card's type label may reach this far beyond its box.
    const OVERHANG = 360;
    const { width, height } = this.window;
    const [left, top] = [-x / scale - OVERHANG, -y / scale - OVERHANG];
    const [right, bottom] = [(width - x) / scale, (height - y) / scale];
    Object.assign(this, { x, y, scale });
    this.canvas.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    this.svg.classList.toggle("far", scale < Viewport.LEGIBLE);
    for (const card of this.cards) {
      const isNear = card.x < right && card.x + card.width > left && card.y < bottom && card.y + card.height > top;
      if (isNear !== card.isNear) card.isNear = card.element.classList.toggle("near", isNear);
    }
  }
}
