// A builder's days, each with its passes, failures and outages. A day opens into its failures.

// The overview shows only this many days of each builder.
const LATEST_DAYS = 42;
const BY_BUILDER = Map.groupBy(FAILURES, (failure) => failure.builder);

function outagesOf(builder) {
  return [...OUTAGES.values()].filter((outage) => outage.builders.includes(builder));
}

function lastsOver(outage, day) {
  return outage.first_day <= day && day <= outage.last_day;
}

// `passed` and `failed` are null without build history.
function daysOf(builder) {
  const listed = Map.groupBy(BY_BUILDER.get(builder) ?? [], (failure) => failure.day);
  const outages = outagesOf(builder);
  return DATA.timeline.days.map((day, index) => {
    const [passed, failed] = TIMELINES.get(builder)?.[index] ?? [null, null];
    const isInOutage = outages.some((outage) => lastsOver(outage, day));
    return { day, passed, failed, isInOutage, failures: listed.get(day)?.length ?? 0 };
  });
}

function buildsInWords({ passed, failed, isInOutage }) {
  const builds = passed + failed > 0 && `${counted(passed, "build")} passed and ${failed.toLocaleString("en")} failed`;
  return [builds, isInOutage && "an outage hit it"].filter(Boolean);
}

// One stop for the keyboard, in which the arrow keys move from day to day.
function drawDays(builder, days) {
  const red = (day) => Math.max(day.failed, day.failures);
  const most = Math.max(1, ...days.map((day) => day.passed + red(day)));
  const height = (count) => `${count && Math.max(6, (100 * count) / most)}%`;
  const link = (day, index) => {
    const words = [`${counted(day.failures, "failure")} listed on ${day.day}`, ...buildsInWords(day)].join("; ");
    return viewLink({ builder, day: day.day }, {
      class: day.isInOutage ? "day outage" : "day",
      style: `--red:${height(red(day))};--green:${height(day.passed ?? 0)}`,
      title: words, "aria-label": words, tabindex: index === days.length - 1 ? 0 : -1,
      "data-month": day.day.endsWith("-01") && days.length - index > 5 && day.day.slice(0, 7),
    });
  };
  const strip = element("div", { class: "days", role: "group", "aria-label": `The days of ${builder}` }, days.map(link));
  strip.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: event.target.previousSibling, ArrowRight: event.target.nextSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  return strip;
}

function timelineKey(days) {
  const swatch = (name, words) => element("span", { class: `swatch ${name}` }, words);
  return element("p", { class: "facts" },
    element("span", {}, `${days[0]} to ${days.at(-1)}`),
    TIMELINES.size > 0 && swatch("passed", "passed"), swatch("failed", "failed"), OUTAGES.size > 0 && swatch("outage", "outage"));
}

function drawTimeline(builder) {
  const { days, left_out: leftOut } = DATA.timeline;
  if (!days.length) return [];
  return [element("h3", {}, "Day by day"), timelineKey(days), element("div", { class: "timeline" }, drawDays(builder, daysOf(builder))), leftOut && note(leftOut)];
}

function drawTimelines() {
  const days = DATA.timeline.days.slice(-LATEST_DAYS);
  if (!days.length) return [note("No day of the data lies within the dates.")];
  const builders = TABLES.get("builders").rows.map((row) => row.opens.builder);
  const line = (builder) => [viewLink({ builder }, {}, builder), drawDays(builder, daysOf(builder).slice(-LATEST_DAYS))];
  const lines = element("div", { class: "timelines" }, builders.slice(0, ROWS_AT_FIRST).map(line));
  const more = element("button", { class: "more" }, `Show all ${builders.length.toLocaleString("en")}`);
  more.addEventListener("click", () => {
    const rest = builders.slice(ROWS_AT_FIRST).flatMap(line);
    lines.append(...rest);
    rest[0].focus();
    more.remove();
  });
  return [timelineKey(days), lines, builders.length > ROWS_AT_FIRST && more].filter(Boolean);
}
