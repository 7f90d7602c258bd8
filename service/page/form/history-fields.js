// The fields that say what the files hold. `name` is the API's, and `place` is where in a request it goes.

import { asset, choice, day, names, number, percent, text } from "./types.js";

const UNITS = { decimal: "decimal: 0.01 is 1%", percent: "percent: 1 is 1%" };

const field = (place) => (name, label, type, more) => ({ place, name, label, type, ...more });
const history = field("history");
const fileOption = field("query");

export const DECIMAL_MARK = choice({ "": "detect", point: "point: 1.5", comma: "comma: 1,5" });

export const HISTORY_SECTIONS = [
  {
    fields: [
      history("kind", "Kind of values", choice({ "": "not stated", prices: "prices", returns: "returns", excess_returns: "excess returns", log_returns: "log returns" })),
      history("unit", "Unit", choice({ "": "not stated", ...UNITS })),
      history("risk_free_annual", "Risk-free rate a year", percent({ least: -0.49, most: 1 }), { placeholder: "none" }),
      history("risk_free_column", "Or its column", asset, { placeholder: "such as RF", title: "Risk-free column" }),
    ],
  },
  {
    title: "Dates and assets",
    fields: [
      history("start", "From", day(), { placeholder: "YYYY-MM-DD" }),
      history("end", "To", day({ isEnd: true }), { placeholder: "YYYY-MM-DD" }),
      history("exclude", "Leave out", names, { placeholder: "names, with commas" }),
      history("include", "Use only", names, { placeholder: "names, with commas" }),
      history("frequency", "Gather rows into", choice({ "": "as they are", weekdays: "weekdays", weekly: "weeks", monthly: "months", quarterly: "quarters", yearly: "years" })),
      history("periods_per_year", "Periods in a year", number({ least: 1 }), { placeholder: "from the dates" }),
    ],
  },
  {
    title: "How to read the files",
    fields: [
      history("risk_free_kind", "The risk-free column holds", choice({ "": "not stated", returns: "returns per period", yield: "a yield a year", prices: "a fund's prices" })),
      history("risk_free_unit", "The risk-free column's unit", choice({ "": "as the rest", ...UNITS })),
      fileOption("risk_free_file", "The rate's file gives", choice({ "": "not stated", rate_only: "only the rate", with_assets: "assets too" })),
      history("percent_columns", "Columns in percent", names),
      history("splits", "Moves like splits", choice({ "": "ask", adjust: "adjust for them", accept: "accept them as real" })),
      history("split_ratios", "Known splits", names, { placeholder: "AAPL@2020-08-31=4:1" }),
      history("accept", "Right as they are", names),
      fileOption("sheet", "Sheet", text),
      fileOption("date_column", "Column of dates", text),
      fileOption("date_format", "Date format", text, { placeholder: "such as DD/MM/YYYY" }),
      fileOption("time_zone", "Market's time zone", text, { placeholder: "such as Asia/Tokyo" }),
      fileOption("asset_column", "Column of names", text),
      fileOption("value_column", "Column of values", text),
      fileOption("layout", "Layout", choice({ "": "detect", wide: "every column is an asset" })),
      fileOption("decimal_mark", "Decimal mark", DECIMAL_MARK),
      fileOption("encoding", "Text encoding", text, { placeholder: "such as shift_jis" }),
    ],
  },
];

export const HISTORY_FIELDS = HISTORY_SECTIONS.flatMap((section) => section.fields);
