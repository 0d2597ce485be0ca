import { connect } from "tidemark";

connect(`${document.body.dataset.console}/api/v1/clusters/default/stream?topic=fx-rates`, {
  onStatus: (status) => document.getElementById("status")?.replaceChildren(status),
  onChange({ state }) {
    const pairs = [...state.keys()].sort();
    document.getElementById("rates")?.replaceChildren(...pairs.map((pair) => card(pair, state.get(pair)?.value?.rate ?? "–")));
  },
});

/**
 * @param {string} pair
 * @param {number | string} rate
 */
function card(pair, rate) {
  const card = Object.assign(document.createElement("div"), { className: "card" });
  card.appendChild(document.createElement("dt")).textContent = pair;
  card.appendChild(document.createElement("dd")).textContent = String(rate);
  return card;
}
