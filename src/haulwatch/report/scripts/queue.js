// The ranked list of trips, with its search and filters.

const TRIPS = records(DATA.trips);
const FINDINGS = Map.groupBy(records(DATA.findings), (finding) => finding.trip_id);
TRIPS.forEach((trip) => (trip.findings = FINDINGS.get(trip.trip_id) ?? []));

const PAGE_ROWS = 100;
const STATUSES = {
  // A trip that is decided in this browser stays in view until its label has been filed.
  open: (trip) => trip.verdict !== "clear" && !trip.decision,
  suspicious: (trip) => trip.verdict === "suspicious",
  unverifiable: (trip) => trip.verdict === "unverifiable",
  decided: (trip) => decisions.outcome(trip),
  all: () => true,
};

const queue = {
  rows: [],

  start() {
    const columns = [
      DATA.model && { title: say("Score"), value: (t) => t.score, cell: scoreCell, numeric: true, style: "score" },
      { title: say("Trip"), value: (t) => t.route ?? t.trip_id, cell: tripCell, style: "trip" },
      { title: say("Vehicle"), value: (t) => t.vehicle_id, style: "vehicle" },
      { title: say("Start"), value: (t) => t.start, cell: (t) => [dayOf(t.start), element("small", timeOf(t.start))], style: "when" },
      DATA.trips.columns.includes("amount")
        ? { title: say("Amount"), value: (t) => t.amount, numeric: true }
        : { title: say("km"), value: (t) => t.distance_km, numeric: true },
    ];
    this.table = new SortedTable($("queue"), columns.filter(Boolean), () => this.refresh());
    const offer = (id, values, name) => {
      const distinct = [...new Set(values)].filter((value) => value != null && value !== "");
      const { compare } = new Intl.Collator(DATA.language, { numeric: true });
      distinct.sort((a, b) => compare(name(a), name(b)));
      $(id).append(...distinct.map((value) => new Option(name(value), value)));
      $(id).hidden = !distinct.length;
    };
    offer("kind", TRIPS.flatMap((trip) => trip.findings.map((finding) => finding.kind)), titleOf);
    offer("vehicle", TRIPS.map((trip) => trip.vehicle_id), String);
    offer("lane", TRIPS.map((trip) => trip.lane), laneName);
    $("filters").oninput = () => this.refresh();
    $("filters").onsubmit = (event) => event.preventDefault();
    $("reset").onclick = () => this.filter({ status: "all" });
    $("more").onclick = () => this.draw(this.drawn + 5 * PAGE_ROWS);
    this.filter({ status: DATA.model && TRIPS.some(STATUSES.open) ? "open" : "all" });
  },

  filter(values) {
    $("filters").reset();
    for (const [id, value] of Object.entries(values)) $(id).value = value;
    this.refresh();
  },

  refresh() {
    const [status, kind, vehicle, lane, from, to] = ["status", "kind", "vehicle", "lane", "from", "to"].map((id) => $(id).value);
    const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (trip) => {
      const reasons = trip.findings.flatMap((f) => [f.finding_id, titleOf(f.kind), f.reason, f.place]);
      return [trip.trip_id, trip.route, trip.vehicle_id, trip.carrier, trip.driver, trip.customer, decisions.of(trip).note, ...reasons].join(" ").toLowerCase();
    };
    const tests = [
      STATUSES[status],
      isOfChosenParty,
      kind && ((trip) => trip.findings.some((finding) => finding.kind === kind)),
      vehicle && ((trip) => trip.vehicle_id === vehicle),
      lane && ((trip) => String(trip.lane) === lane),
      from && ((trip) => dayOf(trip.end) >= from),
      to && ((trip) => dayOf(trip.start) <= to),
      ...words.map((word) => (trip) => textOf(trip).includes(word)),
    ].filter(Boolean);
    this.rows = this.table.sorted(TRIPS.filter((trip) => tests.every((test) => test(trip))));
    $("empty").hidden = this.rows.length > 0;
    this.draw(PAGE_ROWS);
    this.select(this.rows.includes(caseView.trip) ? caseView.trip : this.rows[0]);
  },

  draw(count) {
    this.drawn = count;
    this.table.show(this.rows.slice(0, count), (trip) => {
      document.body.classList.add("reading");
      this.select(trip);
    });
    $("more").hidden = count >= this.rows.length;
    const decided = this.rows.filter((trip) => decisions.outcome(trip)).length;
    $("count").textContent = say("Trips: {n} · decided: {decided}", { n: number(this.rows.length), decided: number(decided) });
    $("fresh").textContent = decisions.fresh.size || "";
    this.highlight();
  },

  highlight() {
    const place = this.rows.indexOf(caseView.trip);
    [...$("queue").tBodies[0].rows].forEach((row, k) => (row.ariaCurrent = k === place));
  },

  select(trip) {
    if (trip !== caseView.trip) caseView.open(trip);
    this.highlight();
  },

  move(by) {
    const place = this.rows.indexOf(caseView.trip) + by;
    if (!this.rows[place]) return;
    if (place >= this.drawn) this.draw(place + PAGE_ROWS);
    this.select(this.rows[place]);
    $("queue").tBodies[0].rows[place].scrollIntoView({ block: "nearest" });
  },

  record(changes) {
    if (!caseView.trip || !DATA.model) return;
    decisions.set(caseView.trip, changes);
    caseView.showDecision();
    this.draw(this.drawn);
  },

  // Making the same decision again takes it back.
  decide(label) {
    if (caseView.trip) this.record({ label: decisions.of(caseView.trip).label === label ? null : label });
  },
};

function scoreCell(trip) {
  return element(`span.badge.${trip.verdict}`, { title: titleOf(trip.verdict) }, number(trip.score, 2));
}

function tripCell(trip) {
  const [decision, kinds] = [decisions.outcome(trip), trip.findings.map((finding) => titleOf(finding.kind))];
  const summary = kinds.join(" · ") || (trip.verdict ? titleOf(trip.verdict) : "");
  return [
    summary && element("b", decision && element(`span.decision.${decision}`, titleOf(decision)), summary),
    element(summary ? "small" : "span", { title: trip.trip_id }, trip.route ?? trip.trip_id),
  ];
}
