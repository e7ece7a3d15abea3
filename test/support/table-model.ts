// A plain model of the rules by which a table is bought, kept and corrected. It imports nothing of the product.
// It is told which requests the money reached. It says whether each was due, and what every cell must then be.
import { expect } from 'vitest';

const NOT_FILLED = { value: null, doubt: 'not_filled' };
const COULD_NOT_LOOK = { value: null, doubt: 'could_not_look' };

/** A column is known by its description. */
class Row {
  /** The day of its answer, and what that answer states. */
  day = undefined;
  stated = {};
  /** If that answer could not look: the day of the first such in a row. */
  downSince = undefined;
  /** Cells by column: those that were read, those that were researched and not yet read, and the last answer's. */
  cells = new Map();
  unread = new Map();
  earlier = new Map();
  /** Added columns that the answer says nothing of. */
  silent = new Set();
  repaired = new Set();
  corrections = new Map();

  researched(column) {
    return this.cells.get(column) ?? this.earlier.get(column);
  }
}

export class TableModel {
  today = 0;
  /** The descriptions of tonight's columns. */
  columns = [];

  constructor(keys, maxAgeDays) {
    this.rows = new Map(keys.map((key) => [key, new Row()]));
    this.maxAgeDays = maxAgeDays;
  }

  isDue({ day, downSince }) {
    const isRetried = downSince !== undefined && this.today - day > day - downSince;
    return day === undefined || this.today - day > this.maxAgeDays || isRetried;
  }

  /** `facts` is what the web said, and `volunteers` the columns that the answer states unasked. */
  research(key, asked, { facts, volunteers, isDown }, isRepair) {
    const row = this.rows.get(key);
    if (this.isDue(row) && !isRepair && !this.#isForAddedColumns(row, asked)) {
      expect(asked, `${key} is researched for every column`).toEqual(this.columns);
      const stated = isDown ? {} : Object.fromEntries(volunteers.map((column) => [column, facts[column]]));
      const downSince = isDown ? (row.downSince ?? this.today) : undefined;
      const { corrections, cells: earlier } = row;
      Object.assign(row, new Row(), { day: this.today, stated, downSince, earlier, corrections });
    } else if (this.#isForAddedColumns(row, asked)) {
      for (const column of asked) row.silent.delete(column);
    } else {
      expect([isRepair, asked], `${key} is young`).toEqual([true, this.toRepair(row)]);
      for (const column of asked) row.repaired.add(column);
    }
    for (const column of asked)
      row.unread.set(column, isDown ? COULD_NOT_LOOK : { value: facts[column] ?? null, day: this.today });
  }

  #isForAddedColumns(row, asked) {
    return asked.every((column) => row.silent.has(column)) && asked.length < this.columns.length;
  }

  fill(key, asked) {
    const row = this.rows.get(key);
    for (const column of asked) {
      const found = row.unread.get(column);
      expect(!found && (row.cells.has(column) || row.silent.has(column)), `${key} is read twice`).toBe(false);
      row.unread.delete(column);
      if (found && (found.value !== null || !row.cells.has(column))) row.cells.set(column, found);
      else if (!found && row.stated[column])
        row.cells.set(column, { value: row.stated[column], day: row.day });
      else if (!found) row.silent.add(column);
      if (found?.value) row.downSince = undefined;
      if (row.corrections.get(column)?.value === row.cells.get(column)?.value) row.corrections.delete(column);
    }
    // The last answer stands in only until the new one has been read.
    if (row.unread.size === 0) row.earlier = new Map();
  }

  toRepair(row) {
    const isEmpty = (column) => row.cells.get(column)?.value === null;
    return this.columns.filter(
      (column) => isEmpty(column) && !row.repaired.has(column) && !row.corrections.has(column),
    );
  }

  correct(key, column, value) {
    const row = this.rows.get(key);
    const was = row.researched(column).value;
    if (value === was) row.corrections.delete(column);
    else row.corrections.set(column, { value, was });
  }

  cell(key, column) {
    const row = this.rows.get(key);
    const [cell, correction] = [row.researched(column), row.corrections.get(column)];
    if (!correction) return cell ?? NOT_FILLED;
    const isThird = cell && cell.value !== null && cell.value !== correction.was;
    return { ...correction, ...(isThird && { doubt: 'conflict', found: cell.value }) };
  }

  /** The rows that money could still be spent on. */
  get unfinished() {
    // A column that comes back is not researched where a person has set its value.
    const lacksCell = (row) =>
      this.columns.some((column) => !row.cells.has(column) && !row.corrections.has(column));
    return [...this.rows].flatMap(([key, row]) => (this.isDue(row) || lacksCell(row) ? key : []));
  }

  /** The day of each answer that is due, where -1 is none. */
  get due() {
    return new Map([...this.rows].flatMap(([key, row]) => (this.isDue(row) ? [[key, row.day ?? -1]] : [])));
  }
}
