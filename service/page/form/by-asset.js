// Fields with a number for each asset: a line each, typed, or pasted from two columns of a spreadsheet.

import { Invalid, counted, inPercent, toNumber } from "./types.js";

const BETWEEN = /^[\s,;:=]+/;
const NAME_AND_NUMBER = /^(.+?)[\s,;:=]+([+−-]?[\d.][\d.,]*(?:e[+-]?\d+)?\s*%?)$/i;
const HEADER = /^\D+[\t,;]\D+$/;
const MOST_IN_WORDS = 4;

const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
const total = (weights) => inPercent(Number(sum(Object.values(weights)).toFixed(6)));

// A name may hold spaces, commas and digits, so the history's own names are tried first, the longest first.
function split(line, assets) {
  for (let end = line.length - 1; end > 0; end--) {
    const [name, rest] = [line.slice(0, end), line.slice(end)];
    if (BETWEEN.test(rest) && assets.has(name)) return [name, rest.replace(BETWEEN, "")];
  }
  return (line.match(/^([^\t;]+?)\s*[\t;]\s*([^\t;]+)$/) ?? line.match(NAME_AND_NUMBER))?.slice(1);
}

function parseLines(typed, assets, isPercent) {
  const lines = typed.replaceAll('"', "").split("\n").map((line) => line.trim()).filter(Boolean);
  const numbers = new Map();
  for (const [place, line] of lines.entries()) {
    const [name, amount] = split(line, assets) ?? [];
    if (place === 0 && lines.length > 1 && HEADER.test(line) && !assets.has(name)) continue;
    if (!name || assets.has(line)) throw new Invalid(`“${line}” must be a name and then a number.`);
    if (numbers.has(name)) throw new Invalid(`“${name}” is there twice.`);
    numbers.set(name, toNumber(amount, { isPercent }));
  }
  return Object.fromEntries(numbers);
}

function byAsset(isPercent, inWords) {
  return {
    control: "lines",
    parse: (typed, assets) => parseLines(typed, assets, isPercent),
    words(numbers) {
      const entries = Object.entries(numbers);
      if (entries.length > MOST_IN_WORDS) return counted(entries.length, "asset");
      return entries.map(([name, value]) => `${name} ${inWords(value)}`).join(", ");
    },
    doubt(numbers, typed, assets) {
      const sizes = Object.values(numbers).map(Math.abs);
      if (isPercent && sum(sizes) > 0 && sizes.every((size) => size < 0.01) && sum(sizes) < 0.5 && !typed.includes("%")) {
        return "Each is read as under 1%. For 25%, type 25.";
      }
      const strangers = Object.keys(numbers).filter((name) => assets.size && !assets.has(name));
      return strangers.length > 0 && `Not in the history: ${strangers.slice(0, 8).join(", ")}${strangers.length > 8 ? " and more" : ""}.`;
    },
  };
}

export const amounts = byAsset(false, String);
export const percents = byAsset(true, inPercent);

// A whole portfolio, in percent. What it leaves is cash, so a line for cash is not needed. One name alone is all of it.
export const portfolio = {
  ...percents,
  parse(typed, assets) {
    if (assets.has(typed.trim())) return { [typed.trim()]: 1 };
    const lines = Object.entries(percents.parse(typed, assets));
    const gross = sum(lines.map(([, weight]) => Math.abs(weight)));
    if (gross > 0 && gross < 0.03 && !typed.includes("%")) {
      throw new Invalid(`These add up to only ${total(Object.fromEntries(lines))}. Type 40 for 40%, or add % signs if they are right.`);
    }
    return Object.fromEntries(lines.filter(([name]) => assets.has(name) || name.toLowerCase() !== "cash"));
  },
  echo: (weights) => `${counted(Object.keys(weights).length, "asset")}, ${total(weights)} in all.`,
};
