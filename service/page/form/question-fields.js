// The questions, and the fields of each.
//
// `kinds` are the questions that take a field, and `when` is any other condition for it. A field with no `place`
// is not the API's as it stands: request.js makes its part of the request.

import { amounts, percents, portfolio } from "./by-asset.js";
import { DECIMAL_MARK } from "./history-fields.js";
import { Invalid, asset, choice, day, inPercent, names, number, percent, rows, text, tick } from "./types.js";

export const QUESTIONS = {
  weights: { title: "Weights", hint: "What to hold now", table: "Weights" },
  rebalances: { title: "Orders", hint: "What to buy and sell", table: "Order list" },
  backtests: { title: "Backtest", hint: "How it would have done", table: "Table" },
  instruments: { title: "Rules", hint: "Twelve, side by side", table: "Weights" },
  frontiers: { title: "Frontier", hint: "Return against risk", table: "Table" },
};

// Besides the rules, which the service lists.
const STRATEGIES = {
  robust: "robust: a cautious mix of rules (the default)",
  paper: "paper: Li's Elastic Net as published, which may lever heavily",
  "min-cvar": "The least loss in the worst 5% of periods (CVaR)",
  fixed: "My own weights",
};

const ORDERS = ["rebalances"];
const BACKTEST = ["backtests"];
const TODAY = ["weights", "rebalances"];
const ONE_STRATEGY = [...TODAY, "backtests"];

const field = (place) => (name, label, type, more) => ({ place, name, label, type, ...more });
const [own, setting, limit] = [field(null), field("body"), field("constraints")];

const count = (least) => number({ least, whole: true });
const signed = percent({ least: -Infinity });
const basisPoints = number({ most: 10_000, unit: "bp" });
const NO_LIMIT = { placeholder: "no limit" };
const fromFile = { kinds: ORDERS, when: (_, { accountsFile }) => accountsFile };
const byHand = { kinds: ORDERS, when: (_, { accountsFile }) => !accountsFile };

const views = rows({
  noun: "view",
  columns: [
    own("asset", "Asset", asset, { required: true }),
    own("over", "Will beat", asset, { placeholder: "cash" }),
    own("by", "By, a year", signed, { required: true }),
    own("confidence", "Confidence", percent({ most: 1 }), { placeholder: "50" }),
  ],
  build({ asset, over, by, confidence }) {
    if (asset === over) throw new Invalid(`${asset} cannot beat itself.`);
    return { assets: { [asset]: 1, ...(over && over !== "cash" && { [over]: -1 }) }, return: by, confidence };
  },
  words(view) {
    const side = (sign) => Object.keys(view.assets).find((name) => view.assets[name] === sign) ?? "cash";
    return `${side(1)} beats ${side(-1)} by ${inPercent(view.return)}, ${inPercent(view.confidence ?? 0.5)} sure`;
  },
});

const groups = rows({
  noun: "group",
  columns: [
    own("name", "Group", text, { required: true, placeholder: "such as Equity" }),
    own("assets", "Members", names, { required: true, placeholder: "names, with commas" }),
    own("min", "Least", signed),
    own("max", "Most", signed),
  ],
  build: (group) => group,
  words: ({ name, min, max }) =>
    [name, min !== undefined && `from ${inPercent(min)}`, max !== undefined && `up to ${inPercent(max)}`].filter(Boolean).join(" "),
});

export const QUESTION_SECTIONS = [
  {
    fields: [
      own("strategy", "Strategy", { ...choice(STRATEGIES), hasRules: true, words: (name) => (name === "fixed" ? "my own weights" : name) }, {
        kinds: ONE_STRATEGY,
        initial: "robust",
        wide: true,
      }),
      setting("cost_bps", "Trading cost", basisPoints, {
        kinds: ONE_STRATEGY,
        placeholder: ({ question }) => (question === "backtests" ? "10" : "0"),
      }),
      limit("long_only", "Long only", tick, { initial: true }),
      setting("factors", "Factors", names, {
        when: ({ question, strategy }) => question === "instruments" || (question !== "frontiers" && ["paper", "dm"].includes(strategy)),
        placeholder: "none",
        hint: "Assets that the rule dm takes for factors, such as the market.",
      }),
    ],
  },
  {
    fields: [
      limit("max_weight", "Most in one asset", percent(), NO_LIMIT),
      limit("max_assets", "Most names held", count(1), NO_LIMIT),
      limit("max_volatility", "Target volatility", percent(), { ...NO_LIMIT, hint: "A year. A calmer portfolio is not levered up to it." }),
      own("holds_cash", "Hold cash to meet it", tick, {
        initial: true,
        when: ({ max_volatility, min_net }) => max_volatility?.trim() && !min_net?.trim(),
        hint: "Otherwise it moves into calmer assets.",
      }),
    ],
  },
  {
    fields: [
      own("weights", "My own weights, in %", portfolio, {
        kinds: ONE_STRATEGY,
        when: ({ strategy }) => strategy === "fixed",
        required: true,
        example: [60, 40],
      }),
      setting("current_weights", "Holdings now, in %", portfolio, {
        kinds: ["weights"],
        example: [60, 40],
        hint: "Type them, or paste two columns. The answer then lists the trades.",
      }),
      own("accounts", "Accounts file", { control: "file" }, { kinds: ORDERS }),
      own("positions", "Shares held", amounts, { ...byHand, example: [300, 1250], hint: "For one account, in place of a file." }),
      own("cash", "Cash", number({ least: -Infinity }), { ...byHand, placeholder: "0", hint: "In the currency of the prices. Take off any withdrawal." }),
      setting("prices", "Prices of a share", amounts, { kinds: ORDERS, example: [530.1, 94.2], hint: "If left out, the history's last prices." }),
      setting("benchmark_weights", "Benchmark, in %", portfolio, {
        kinds: ONE_STRATEGY,
        example: [60, 40],
        hint: "Its weights, or one asset's name.",
      }),
      limit("max_tracking_error", "Most tracking error", percent(), {
        ...NO_LIMIT,
        hint: "A year.",
        kinds: ONE_STRATEGY,
        when: ({ benchmark_weights }) => benchmark_weights?.trim(),
      }),
    ],
  },
  {
    fields: [own("views", "Views", views, { kinds: TODAY, hint: "A view tilts the strategy's weights towards what you expect." })],
  },
  {
    title: "More limits",
    fields: [
      limit("min_weight", "Least in every asset", signed, NO_LIMIT),
      limit("min_position", "Smallest position held", percent(), NO_LIMIT),
      limit("max_turnover", "Most turnover", percent(), { ...NO_LIMIT, kinds: ONE_STRATEGY, hint: "Purchases plus sales, at one rebalance." }),
      limit("max_gross", "Most gross exposure", percent(), { ...NO_LIMIT, hint: "160 allows 130/30, without Long only." }),
      limit("min_net", "Least invested", signed, { placeholder: "100" }),
      limit("max_net", "Most invested", signed, { placeholder: "100" }),
      limit("max_cvar", "Most CVaR a period", percent(), { ...NO_LIMIT, hint: "The mean loss in the worst 5% of periods." }),
      limit("max_active_weight", "Most from the benchmark", percent(), { ...NO_LIMIT, kinds: ONE_STRATEGY, hint: "In any one asset." }),
      limit("min_weight_by_asset", "Floors by asset, in %", percents, { example: [5, 10] }),
      limit("max_weight_by_asset", "Caps by asset, in %", percents, { example: [25, 10] }),
      limit("groups", "Limits on groups", groups),
    ],
  },
  {
    title: "Trading",
    fields: [
      setting("frozen", "Do not trade", names, { kinds: ["weights"], placeholder: "names, with commas" }),
      own("frozen", "Do not trade", names, { ...byHand, placeholder: "names, with commas" }),
      own("min_cash", "Least cash left", number({ least: -Infinity }), { ...byHand, placeholder: "0" }),
      setting("lot_size", "Shares in a lot", number(), { kinds: ORDERS, placeholder: "1", hint: "0 allows fractions." }),
      setting("min_order_value", "Smallest order's value", number(), { kinds: ORDERS, placeholder: "0" }),
      setting("borrow_bps", "Cost of shorts a year", basisPoints, { kinds: ONE_STRATEGY, placeholder: "0" }),
      setting("financing_bps", "Cost of borrowing a year", basisPoints, { kinds: ONE_STRATEGY, placeholder: "0" }),
      setting("holding_years", "Years to earn back a cost", number({ least: 0.0001 }), { kinds: TODAY, placeholder: "1" }),
    ],
  },
  {
    title: "How to read the accounts file",
    fields: [
      setting("account_column", "Column of accounts", text, fromFile),
      setting("symbol_column", "Column of assets", text, fromFile),
      setting("quantity_column", "Column of shares", text, fromFile),
      setting("cash_assets", "Names that mean cash", names, fromFile),
      setting("repeated_rows", "An asset in several rows", choice({ "": "ask", sum: "add them up" }), fromFile),
      setting("accounts_sheet", "Sheet of accounts", text, fromFile),
      setting("accounts_decimal_mark", "Decimal mark of accounts", DECIMAL_MARK, fromFile),
    ],
  },
  {
    title: "Estimation and timing",
    fields: [
      setting("window", "Periods in each estimate", count(2), { placeholder: "automatic" }),
      setting("refit_on", "Refit at each", choice({ "": "so many periods", "week-end": "week's end", "month-end": "month's end", "quarter-end": "quarter's end", "year-end": "year's end" }), { kinds: BACKTEST }),
      setting("refit_every", "Periods between refits", count(1), { kinds: BACKTEST, when: ({ refit_on }) => !refit_on, placeholder: "about a month" }),
      setting("lag", "Periods from refit to trade", count(0), { kinds: BACKTEST, placeholder: "0" }),
      setting("rebalance_band", "Trade only past a drift of", percent(), { kinds: BACKTEST, placeholder: "0", hint: "Of any weight from its target." }),
      setting("score_from", "Score from", day(), { kinds: BACKTEST, placeholder: "as early as it can" }),
      own("strategies", "Also test", { ...names, suggests: null }, { kinds: BACKTEST, placeholder: "rules, such as hrp, min-c" }),
    ],
  },
];

export const QUESTION_FIELDS = QUESTION_SECTIONS.flatMap((section) => section.fields);
