// The views by vehicle and by lane. A row leads to its trips.

function groupView(id, key, first) {
  const rows = records(DATA[id]);
  const has = (name) => DATA[id].columns.includes(name);
  const count = (title, name) => ({ title, value: (row) => row[name], numeric: true });
  const share = (title, value) => ({ title, value, numeric: true, cell: (row) => percent(value(row)) });
  const suspicion = (row) => {
    const bar = element("i.over");
    bar.style.width = `${(100 * row.suspicious) / rows[0].suspicious || 0}%`;
    return element("span.tally", element("span.bar.plain", bar), number(row.suspicious));
  };
  const columns = [
    ...first,
    count(say("Trips"), "trips"),
    DATA.model && { ...count(say("Suspicious"), "suspicious"), cell: suspicion },
    DATA.model && share(say("Share"), (row) => row.suspicious / row.trips),
    rows.some((row) => row.confirmed) && count(say("Confirmed"), "confirmed"),
    DATA.model && count(say("Unverifiable"), "unverifiable"),
    has("amount_at_risk") && count(say("Amount at risk"), "amount_at_risk"),
    count(say("km"), "distance_km"),
    share(say("Device faults"), (row) => row.device_faults / (row.fixes || 1)),
  ];
  const draw = () =>
    table.show(table.sorted(rows), (row) => {
      queue.filter({ status: "all", [key === "lane" ? "lane" : "vehicle"]: row[key] });
      showView("trips");
    });
  const table = new SortedTable($(`${id}-table`), columns.filter(Boolean), draw);
  draw();
  const all = rows[0]?.of_all ?? 0;
  if (all > rows.length) $(`${id}-note`).append(" ", say("These are the worst {n} of {all}.", { n: number(rows.length), all: number(all) }));
  return rows;
}

function startVehicles() {
  groupView("vehicles", "vehicle_id", [{ title: say("Vehicle"), value: (row) => row.vehicle_id }]);
}

function startLanes() {
  const name = { title: say("Lane"), value: (row) => laneName(row.lane) };
  const rows = groupView("lanes", "lane", [name]);
  const drawn = rows.filter((row) => DATA.routes[row.lane]?.length).reverse();
  const worst = Math.max(1, ...rows.map((row) => row.suspicious));
  const lines = drawn.map((row) => ({
    shape: shape(DATA.routes[row.lane][0]),
    colour: colour(row.suspicious ? "flagged" : "track"),
    width: 1.5 + (3.5 * row.suspicious) / worst,
    framed: true,
  }));
  // A name stands a third of the way along, so that it is apart from that of the way back.
  const pins = drawn.map((row) => {
    const route = DATA.routes[row.lane][0];
    return { place: route[Math.floor(route.length / 3)], radius: 1, fill: colour("ink"), label: laneName(row.lane) };
  });
  const map = new TrackMap($("lanes-map"));
  map.show(lines, pins);
  return map;
}
