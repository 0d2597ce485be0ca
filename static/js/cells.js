// Redraws a row of the state table from a record, as views/state.go drew it at first.

/** @typedef {import("../tidemark.js").KafkaRecord} KafkaRecord */

const exact = /** @type {JSON & {rawJSON(text: string): unknown, isRawJSON(value: unknown): boolean}} */ (JSON);

/**
 * Parses a record. The numbers of its value keep their digits: 1.50 stays 1.50.
 * @param {string} json
 * @returns {KafkaRecord}
 */
export function parseRecord(json) {
  const record = JSON.parse(json, (_, value, /** @type {{source?: string}=} */ { source = "" } = {}) =>
    typeof value === "number" ? exact.rawJSON(source) : value,
  );
  return { ...record, timestamp: Number(JSON.stringify(record.timestamp)) };
}

/** @param {KafkaRecord} record */
export const idOf = (record) => `${record.keyEncoding ?? "text"}:${record.key}`;

/** @param {KafkaRecord} record */
export const versionOf = (record) => `${JSON.stringify(record.partition)}@${JSON.stringify(record.offset)}`;

/** @param {unknown} value */
const isNested = (value) => typeof value === "object" && value !== null && !exact.isRawJSON(value);

/**
 * Draws a record in its row, unless it needs other cells than the row has.
 * @param {HTMLTableRowElement} row
 * @param {KafkaRecord} record
 * @returns {boolean} whether the row shows the record now
 */
export function draw(row, record) {
  const table = /** @type {HTMLElement} */ (row.closest(".state-table"));
  const headings = [...table.querySelectorAll("th[data-field]")].filter((th) => th instanceof HTMLElement);
  const names = headings.map((th) => decodeURIComponent(th.dataset.field ?? ""));
  const fields = new Map(isNested(record.value) && !Array.isArray(record.value) ? Object.entries(record.value) : []);
  const whole = !names.some((name) => fields.has(name));
  if (record.error || record.omittedBytes || record.value === "" || whole !== !!row.querySelector(".whole")) return false;

  // Columns may widen but never narrow, so that the table does not tremble.
  for (const th of headings) th.style.minWidth = `${th.getBoundingClientRect().width}px`;
  const length = Number(table.dataset.cellLength);
  (whole ? [record.value] : names.map((name) => fields.get(name))).forEach((value, i) => {
    const cell = row.cells[i + 1];
    const full = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
    const text = full.length > length ? `${full.slice(0, length)}…` : full;
    if (cell.textContent !== text) cell.textContent = text;
    cell.classList.toggle("nested", isNested(value));
    cell.classList.toggle("literal", typeof value !== "string" && !isNested(value));
  });
  const time = row.querySelector("time");
  const moment = new Date(record.timestamp).toJSON();
  if (time && moment) Object.assign(time, { dateTime: moment, textContent: `${moment.slice(0, 19).replace("T", " ")} UTC` });
  return "full" in table.dataset || [...fields.keys()].every((name) => names.includes(name));
}
