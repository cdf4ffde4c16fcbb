// The rankings of carriers, drivers and customers. They cover all trips of the chosen period, whether
// the queue lists them or not. The sums are those of ranking.py.

const { z: Z, outcomes: TALLIED_OUTCOMES, tallies: TALLIES } = DATA.ranking;
const ROLES = Object.keys(TALLIES);
const ROLE_TITLES = { carrier: say("Carrier"), driver: say("Driver"), customer: say("Customer") };
const MAX_RANKED = 1000;
const rankedPeriod = { from: DATA.ranking.from ?? "", to: DATA.ranking.to ?? "" };

function lowerBound(flagged, judged) {
  if (!flagged) return 0;
  const spread = Z ** 2 - 2 - 1 / judged + (4 * flagged * (judged - flagged + 1)) / judged;
  return (2 * flagged + Z ** 2 - 1 - Z * Math.sqrt(spread)) / (2 * (judged + Z ** 2));
}

function ranking(role) {
  const [tally, { from, to }, rows] = [TALLIES[role], rankedPeriod, new Map()];
  const add = (name, day, outcome, hauls, atRisk) => {
    if ((from || to) && !(day && day >= from && (!to || day <= to))) return;
    if (!rows.has(name)) rows.set(name, { name, hauls: 0, clear: 0, unverifiable: 0, suspicious: 0, confirmed: 0, atRisk: 0 });
    const row = rows.get(name);
    row.hauls += hauls;
    row[outcome] += hauls;
    row.atRisk += atRisk;
  };
  tally.party.forEach((party, k) => add(tally.names[party], tally.days[tally.day[k]], TALLIED_OUTCOMES[tally.outcome[k]], tally.hauls[k], tally.at_risk[k]));

  // A decision that was made on this page counts at once, in place of what the tally holds.
  for (const trip of TRIPS.filter((trip) => decisions.outcome(trip) != trip.decision && rows.has(trip[role]))) {
    for (const [sign, decision] of [[-1, trip.decision], [1, decisions.outcome(trip)]]) {
      const outcome = decision === "cleared" ? "clear" : (decision ?? trip.verdict);
      const atRisk = trip.verdict === "suspicious" && decision !== "cleared" ? Math.round(trip.amount ?? 0) : 0;
      add(trip[role], dayOf(trip.start ?? trip.end), outcome, sign, sign * atRisk);
    }
  }

  const ranked = [...rows.values()].map((row) => {
    const [flagged, judged] = [row.suspicious + row.confirmed, row.hauls - row.unverifiable];
    return { ...row, flagged, share: judged ? flagged / judged : null, least: lowerBound(flagged, judged) };
  });
  ranked.sort((one, other) => other.least - one.least || other.hauls - one.hauls);
  ranked.forEach((row, k) => (row.rank = row.least === ranked[k - 1]?.least ? ranked[k - 1].rank : k + 1));
  return ranked;
}

// This gives the function that draws the view.
function startRanking(role) {
  let rows = [];
  const count = (title, name) => ({ title, value: (row) => row[name], numeric: true });
  const least = (row) => {
    const bar = element("i.over");
    bar.style.width = `${(100 * row.least) / rows[0].least || 0}%`;
    return element("span.tally.share", element("span.bar.plain", bar), percent(row.least));
  };
  const columns = [
    { title: say("Rank"), value: (row) => row.rank },
    { title: ROLE_TITLES[role], value: (row) => row.name },
    count(say("Hauls"), "hauls"),
    count(say("Unverifiable"), "unverifiable"),
    count(say("Flagged"), "flagged"),
    count(say("Confirmed"), "confirmed"),
    { ...count(say("Share"), "share"), cell: (row) => (row.share == null ? "–" : percent(row.share)) },
    { ...count(say("At least"), "least"), cell: least },
    TRIPS.some((trip) => trip.amount != null) && count(say("Amount at risk"), "atRisk"),
  ];
  const draw = () => {
    rows = ranking(role);
    const shown = rows.slice(0, MAX_RANKED);
    table.show(table.sorted(shown), (row) => {
      offerParty(role, row.name);
      queue.filter({ status: "all", party: `${role}:${row.name}`, ...rankedPeriod });
      showView("trips");
    });
    const isPartial = shown.length < rows.length || TALLIES[role].names.length < TALLIES[role].of_all;
    $(`${role}-note`).textContent = isPartial ? say("These are the worst {n} of {all}.", { n: number(shown.length), all: number(TALLIES[role].of_all) }) : "";
    $(`${role}-empty`).hidden = rows.length > 0;
  };
  const table = new SortedTable($(`${role}-table`), columns.filter(Boolean), draw);
  for (const end of ["from", "to"]) {
    $(`${role}-${end}`).value = rankedPeriod[end];
    $(`${role}-${end}`).oninput = ({ target }) => {
      rankedPeriod[end] = target.value;
      for (const other of ROLES) if (other !== role) $(`${other}-${end}`).value = target.value;
      draw();
    };
  }
  return draw;
}

// The queue's filter offers the party that was last chosen in a ranking.
function offerParty(role, name) {
  $("party").options[1] = new Option(name, `${role}:${name}`);
  $("party").hidden = false;
}

function isOfChosenParty(trip) {
  const chosen = $("party").value;
  return !chosen || ROLES.some((role) => `${role}:${trip[role]}` === chosen);
}
