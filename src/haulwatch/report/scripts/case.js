// The view of one trip: why it was flagged, its map and timeline, where its rows are, and the decision.

const DETECTOR_TITLES = new Map([
  ["motion", say("Physical evidence")],
  ["texture", say("Generated track")],
  ["copies", say("Reused track")],
  ["waybill", say("Waybill")],
  ["corridor", say("Route corridor")],
  ["dtw_lof", say("Route shape")],
  ["grid_rnn", say("Route classifier")],
  ["bilstm_svdd", say("Readings against the track")],
  ["mutation_lstm", say("Record to record")],
  ["sdae_sparse", say("Manner of driving")],
]);

const OUTCOMES = { passed: say("Passed"), failed: say("Failed"), not_checked: say("Not checked") };
const TRIP_ID = DATA.trips.columns.indexOf("trip_id");
const CHECKS_OF_TRIPS = new Map(DATA.checks?.of_trips.map((own, k) => [DATA.trips.data[k][TRIP_ID], own]));

const placeOf = (fix) => [fix.lon, fix.lat];

const caseView = {
  trip: null,
  fixes: [],

  start() {
    this.map = new TrackMap($("map"), (x, y) => {
      const away = (fix) => Math.hypot(...this.map.pixel(project(placeOf(fix))).map((at, axis) => at - [x, y][axis]));
      const nearest = this.fixes.reduce((best, fix) => (away(fix) < away(best) ? fix : best), this.fixes[0]);
      if (nearest && away(nearest) < 24) this.point(nearest);
    });
    this.timeline = new Timeline($("timeline"), (fix) => this.point(fix));
    $("confirm").onclick = () => queue.decide(1);
    $("clear").onclick = () => queue.decide(0);
    $("note").oninput = () => queue.record({ note: $("note").value });
    $("print").onclick = () => print();
    $("back").onclick = () => document.body.classList.remove("reading");
    matchMedia("print").onchange = () => [this.map.fit(), this.timeline.draw()];
  },

  async open(trip) {
    this.trip = trip;
    $("case").hidden = !trip;
    if (!trip) return;
    $("case-title").textContent = trip.trip_id;
    $("case-verdict").replaceChildren(trip.verdict ? verdictBadge(trip) : "");
    $("case-facts").replaceChildren(...facts(trip).map((fact) => element("span", fact)));
    $("reasons").replaceChildren(...this.reasons(trip));
    $("checks").replaceChildren(...checks(trip).map(([outcome, text]) => element(`li.${outcome}`, element("b", OUTCOMES[outcome]), text)));
    $("parts").replaceChildren(...parts(trip));
    $("note").value = decisions.of(trip).note ?? "";
    this.showDecision();

    const fixes = await fixesOf(trip);
    if (this.trip !== trip) return;
    this.fixes = fixes;
    const { lines, pins, keys } = drawing(trip, fixes);
    $("ground").hidden = !lines.some((line) => line.framed);
    $("readings").hidden = !fixes.length;
    $("legend").replaceChildren(...keys.map(([style, text]) => element("span", element(`i.key.${style}`), text)));
    const shades = keys.filter(([style]) => ["stop", "unseen"].includes(style));
    $("shades").replaceChildren(...shades.map(([style, text]) => element("span", element(`i.shade.${style}`), text)));
    $("reported-key").hidden = fixes.every((fix) => Number.isNaN(fix.speed_kmh));
    const undrawn = trip.fixes ? say("This trip ranks too low to be drawn here. fixes.parquet has its fixes.") : "";
    $("readout").textContent = fixes.length ? say("Point at the map or the chart to read a fix.") : undrawn;
    $("sources").replaceChildren(...sources(trip, fixes).flatMap(([a, b]) => [element("dt", a), element("dd", b)]));
    this.timeline.show(fixes, trip.findings);
    this.map.show(lines, pins);
    $("case").dataset.trip = trip.trip_id;
  },

  reasons(trip) {
    const reason = (finding) => {
      const stretch = () => this.fixes.filter((fix) => !fix.device_fault && isWithin(fix, finding));
      const onclick = () => this.map.fit([shape(stretch().map(placeOf))]);
      const title = say("Zoom to this stretch");
      return element("button.reason", { onclick, title }, element("b", titleOf(finding.kind)), " ", finding.reason);
    };
    if (trip.findings.length || !trip.verdict) return trip.findings.map(reason);
    // The first sentence of its note says why a trip is unverifiable.
    const passed = checks(trip).filter(([outcome]) => outcome === "passed").length;
    const clear = [say("Nothing was found."), say("Checks passed: {n}. Their records are below.", { n: passed })];
    const text = trip.verdict === "clear" ? clear.join(DATA.between_sentences) : DATA.notes[trip.note][0];
    return [element("p.reason.calm", text)];
  },

  showDecision() {
    const { label } = decisions.of(this.trip);
    [$("confirm").ariaPressed, $("clear").ariaPressed] = [label === 1, label === 0];
  },

  point(fix) {
    const reading = (value, unit, digits) => !Number.isNaN(value) && `${number(value, digits)}${unit}`;
    $("readout").textContent = [
      moment(fix.time).slice(11),
      `${fix.lat.toFixed(5)}, ${fix.lon.toFixed(5)}`,
      fix.device_fault && say("Device fault"),
      reading(fix.speed_kmh, " km/h") && say("reported {n} km/h", { n: number(fix.speed_kmh) }),
      reading(fix.implied_kmh, " km/h") && say("implied {n} km/h", { n: number(fix.implied_kmh) }),
      reading(fix.heading_deg, "°"),
      reading(fix.altitude_m, " m"),
      reading(fix.load_t, " t", 1),
      say("row {n}", { n: fix.row }),
    ].filter(Boolean).join(" · ");
    [this.map.cursor, this.timeline.cursor] = [placeOf(fix), fix];
    this.map.redraw();
    this.timeline.draw();
  },
};

function verdictBadge(trip) {
  const score = trip.score == null ? "" : ` ${number(trip.score, 2)}`;
  return element(`span.badge.${trip.verdict}`, titleOf(trip.verdict) + score);
}

// Return the outcome and the sentence of each check of a trip.
function checks(trip) {
  return (CHECKS_OF_TRIPS.get(trip.trip_id) ?? []).map((record) => DATA.checks.records[record]);
}

function facts(trip) {
  const unseen = trip.unobserved_km >= 0.05 && say("{n} km not observed", { n: number(trip.unobserved_km, 1) });
  return [
    trip.route,
    trip.lane != null && laneName(trip.lane) !== trip.route && say("Lane: {name}", { name: laneName(trip.lane) }),
    trip.vehicle_id,
    ...Object.keys(ROLE_TITLES).map((role) => trip[role] != null && `${ROLE_TITLES[role]}: ${trip[role]}`),
    trip.start != null && period(trip.start, trip.end),
    `${number(trip.distance_km, 1)} km`,
    unseen,
    trip.shared_km >= 0.05 && say("{n} km shared with another trip", { n: number(trip.shared_km, 1) }),
    trip.amount != null && say("Billed {n}", { n: number(trip.amount) }),
    trip.excess > 0 && say("Excess of about {n}", { n: number(trip.excess) }),
  ].filter(Boolean);
}

function parts(trip) {
  const scored = DATA.detectors.filter((name) => trip[`part_${name}`] != null);
  return scored.toSorted((a, b) => trip[`part_${b}`] - trip[`part_${a}`]).map((name) => {
    const part = trip[`part_${name}`];
    const bar = element(part >= 0.5 ? "i.over" : "i");
    bar.style.width = `${100 * part}%`;
    const title = element("span", DETECTOR_TITLES.get(name) ?? "", " ", element("small", name));
    return element("div.part", title, element("span.bar", bar), element("span.number", number(part, 2)));
  });
}

function sources(trip, fixes) {
  const rows = (some) =>
    [...Map.groupBy(some, (fix) => fix.source)].map(([source, own]) => {
      const numbers = own.map((fix) => fix.row);
      const values = { file: DATA.files[source], first: Math.min(...numbers), last: Math.max(...numbers) };
      return element("div", say("{file}, rows {first} to {last}", values));
    });
  const note = DATA.notes[trip.note].join(DATA.between_sentences);
  const counts = { n: number(trip.fixes), faults: number(trip.device_faults) };
  const [depart, arrive] = [trip.waybill_depart_s, trip.waybill_arrive_s];
  const places = [trip.waybill_origin_place, trip.waybill_dest_place];
  const waybill = [
    places.some(Boolean) && places.map((place) => place ?? "?").join(" → "),
    depart != null && (arrive == null ? say("dispatched {time}", { time: moment(depart).slice(0, 16) }) : period(depart, arrive)),
    trip.waybill_distance_km != null && `${number(trip.waybill_distance_km)} km`,
  ].filter(Boolean).join(" · ");
  return [
    ...trip.findings.map((finding) => [
      titleOf(finding.kind),
      [...rows(fixes.filter((fix) => isWithin(fix, finding))), element("small", `${finding.finding_id} · ${finding.detector}`)],
    ]),
    [say("Trip"), [...rows(fixes), element("small", say("{n} fixes, {faults} of them device faults", counts))]],
    waybill && [say("Waybill"), waybill],
    trip.model && [say("Model"), trip.model + (trip.batch ? ` · ${say("data up to batch {n}", { n: trip.batch })}` : "")],
    note && [say("Remarks"), element("small", note)],
  ].filter(Boolean);
}

// Return the lines and pins of a trip's map, from the bottom up, and the keys of its legend.
function drawing(trip, all) {
  const fixes = all.filter((fix) => !fix.device_fault);
  const [lines, pins, keys] = [[], [], new Map()];
  const line = (style, text, places, look) => {
    lines.push({ shape: shape(places), colour: colour(style), framed: true, ...look });
    keys.set(style, text);
  };
  const pin = (style, text, place, look) => {
    pins.push({ place, fill: colour(style), ...look });
    if (text) keys.set(style, text);
  };
  // A step leads into a fix, so its line begins at the fix before.
  const steps = (test) =>
    runs(fixes, (fix, k) => k && test(fix, fixes[k - 1])).map(({ first, last }) => fixes.slice(first - 1, last + 1).map(placeOf));
  const isFlagged = (fix, before) => trip.findings.some((f) => isWithin(fix, f) && isWithin(before, f));

  const usual = DATA.routes[trip.lane] ?? [];
  usual.forEach((route, k) => line("usual", say("Usual routes"), route, { width: 9, framed: k === 0 && fixes.length > 0 }));
  for (const { original } of trip.findings.filter((finding) => finding.original)) {
    line("original", say("Original"), JSON.parse(original), { width: 9 });
  }
  for (const flagged of [false, true]) {
    const style = flagged ? "flagged" : "track";
    const own = (fix, before) => isFlagged(fix, before) === flagged;
    for (const places of steps((fix, before) => own(fix, before) && !fix.unobserved)) {
      line(style, flagged ? say("Flagged stretch") : say("Trip"), places, { width: flagged ? 4 : 2.5 });
    }
    for (const places of steps((fix, before) => own(fix, before) && fix.unobserved)) {
      line("unseen", say("Not observed"), places, { width: flagged ? 3 : 2, dash: [2, 7], colour: colour(flagged ? style : "unseen") });
    }
  }
  for (const fix of all.filter((fix) => fix.device_fault)) pin("fault", say("Device fault"), placeOf(fix), { radius: 1.5 });
  for (const { first, last } of runs(fixes, (fix) => fix.stopped)) {
    const seconds = fixes[last].time - fixes[first].time;
    const label = first > 0 && last < fixes.length - 1 && seconds >= 600 && duration(seconds);
    pin("stop", say("Stop"), placeOf(fixes[first]), { radius: 5, edge: "white", label });
  }
  for (const [end, label] of [["origin", say("Waybill origin")], ["dest", say("Waybill destination")]]) {
    const place = [trip[`waybill_${end}_lon`], trip[`waybill_${end}_lat`]];
    if (place[0] == null) continue;
    pin("site", say("Waybill site"), place, { radius: 10, edge: "white", diamond: true, below: true, label });
    lines.push({ shape: shape([place]), width: 0.01, framed: true });
  }
  if (fixes.length) {
    const [first, last] = [fixes[0], fixes.at(-1)];
    pin("paper", null, placeOf(first), { radius: 4.5, edge: colour("ink"), label: `${say("Start")} ${timeOf(first.time)}` });
    const isRoundTrip = Math.hypot(last.lat - first.lat, last.lon - first.lon) < trip.distance_km / 1500;
    pin("ink", null, placeOf(last), { radius: 4.5, label: `${say("End")} ${timeOf(last.time)}`, below: isRoundTrip });
    lines.push({ shape: shape([placeOf(first)]), width: 0.01, framed: true });
  }
  return { lines, pins, keys: [...keys] };
}
