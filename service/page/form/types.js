// The types of field. Each turns what was typed into the API's value, or says why it cannot, and puts a value in words.

export class Invalid extends Error {}

const GROUPED = /^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;
const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const QUOTED_OR_BARE = /\s*"([^"]*)"|[^,]+/g;

export const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 10 });
export const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
export const inPercent = (share) => `${figure(100 * share)}%`;

export function toNumber(typed, { isPercent = false } = {}) {
  const text = typed.trim().replace("−", "-").replace(isPercent ? /\s*%$/ : /^$/, "");
  const plain = GROUPED.test(text) && !isPercent ? text.replaceAll(",", "") : text;
  if (!PLAIN.test(plain)) throw new Invalid(`“${typed.trim()}” is not a number${text.endsWith("%") ? " in this field's unit" : ""}.`);
  // By the exponent, since 0.07 / 100 is not 0.0007.
  const [digits, exponent = 0] = plain.replace(",", ".").split(/e/i);
  const value = Number(`${digits}e${exponent - (isPercent ? 2 : 0)}`);
  if (!Number.isFinite(value)) throw new Invalid("This is too large.");
  return value;
}

function within(value, least, most, words) {
  if (value < least) throw new Invalid(`It must be at least ${words(least)}.`);
  if (value > most) throw new Invalid(`It must be at most ${words(most)}.`);
  return value;
}

export const text = { control: "input", parse: (typed) => typed.trim(), words: String };

export const asset = { ...text, suggests: "name" };

export const names = {
  control: "input",
  suggests: "names",
  parse: (typed) => [...typed.matchAll(QUOTED_OR_BARE)].map(([bare, quoted]) => quoted ?? bare.trim()).filter(Boolean),
  words: (list) => (list.length > 6 ? counted(list.length, "name") : list.join(", ")),
};

export function number({ least = 0, most = Infinity, unit = "", whole = false } = {}) {
  const words = (value) => `${figure(value)} ${unit}`.trim();
  return {
    control: "input",
    unit,
    inputMode: least < 0 ? "text" : "decimal", // a phone's pad of digits has no minus
    words,
    parse(typed) {
      const value = toNumber(typed);
      if (whole && !Number.isInteger(value)) throw new Invalid("It must be a whole number.");
      return within(value, least, most, words);
    },
  };
}

// Typed in percent, with or without the sign, and sent as a decimal. So are `least` and `most`.
export function percent({ least = 0, most = Infinity } = {}) {
  return {
    ...number({ least, unit: "%" }),
    words: inPercent,
    parse: (typed) => within(toNumber(typed, { isPercent: true }), least, most, inPercent),
    doubt: (value, typed) =>
      value && Math.abs(value) < 0.01 && !typed.includes("%") && `Read as ${inPercent(value)}. For ${inPercent(100 * value)}, type ${figure(10_000 * value)}.`,
  };
}

// A year or a month stands for its first day, or with `isEnd` its last. A browser's own date box hides a half-typed date.
export function day({ isEnd = false } = {}) {
  return {
    ...text,
    parse(typed) {
      const [, year, month, date] = typed.trim().match(/^(\d{4})(?:-(\d\d)(?:-(\d\d))?)?$/) ?? [];
      const full = `${year}-${month ?? (isEnd ? "12" : "01")}-${date ?? "01"}`;
      const moment = new Date(full);
      if (!moment.toJSON()?.startsWith(full)) throw new Invalid("Type a date as 2024-12-31, 2024-12 or 2024.");
      if (isEnd && !date) moment.setUTCMonth(moment.getUTCMonth() + 1, 0);
      return moment.toJSON().slice(0, 10);
    },
  };
}

// `options` has the words for each value. The value "" leaves the field out.
export const choice = (options) => ({ control: "select", options, parse: String, words: (value) => options[value] ?? value });

export const tick = { control: "checkbox", parse: Boolean, words: (value) => (value ? "yes" : "no") };

// A list of like things, each with a value for the `columns`, which are fields. Blank rows are passed over.
export function rows({ noun, columns, build, words }) {
  const parseRow = (row) =>
    columns.map(({ name, label, type, required }) => {
      if (row[name]?.trim()) return [name, type.parse(row[name])];
      if (required) throw new Invalid(`A ${noun} lacks its “${label}”.`);
      return [name, undefined];
    });
  return {
    control: "rows",
    noun,
    columns,
    parse: (typed) => typed.filter(hasText).map((row) => build(Object.fromEntries(parseRow(row)))),
    words: (list) => list.map(words).join("; "),
    doubt: (_, typed) =>
      typed.flatMap((row) => columns.map(({ name, type }) => row[name]?.trim() && type.doubt?.(type.parse(row[name]), row[name]))).find(Boolean),
  };
}

export const hasText = (row) => Object.values(row).some((cell) => cell.trim());
