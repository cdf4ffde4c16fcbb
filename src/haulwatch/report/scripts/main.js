// Switch between the tabs, handle the keys, and start the page.

const started = new Map();
const rankingViews = new Map(ROLES.map((role) => [role, startRanking(role)]));

function showView(name) {
  for (const tab of document.querySelectorAll("nav button")) {
    tab.ariaCurrent = tab.dataset.view === name;
    $(`${tab.dataset.view}-view`).hidden = tab.dataset.view !== name;
  }
  if (!started.has(name)) started.set(name, { vehicles: startVehicles, lanes: startLanes }[name]?.());
  rankingViews.get(name)?.();
}

const KEYS = new Map([
  ...["ArrowDown", "j"].map((key) => [key, () => queue.move(1)]),
  ...["ArrowUp", "k"].map((key) => [key, () => queue.move(-1)]),
  ["c", () => queue.decide(1)],
  ["x", () => queue.decide(0)],
  ["n", () => $("note").focus()],
  ["/", () => $("search").focus()],
  ["Escape", () => $("back").click()],
]);

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("trips-view").hidden) return;
  if (event.target.matches("input, select")) {
    if (["Escape", "Enter"].includes(event.key)) event.target.blur();
  } else if (KEYS.has(event.key)) {
    event.preventDefault();
    KEYS.get(event.key)();
  }
};

for (const button of document.querySelectorAll("[data-view]")) {
  button.onclick = () => {
    if (button.dataset.status) queue.filter({ status: button.dataset.status });
    showView(button.dataset.view);
  };
}
$("download").onclick = () => decisions.download();

// Unpack the base map a few trips at a time, so that the page stays responsive.
async function loadRoads() {
  const texts = [...SKETCHES.values()];
  const roads = [];
  for (let k = 0; k < texts.length; k += 40) {
    const some = await Promise.all(texts.slice(k, k + 40).map(roadsOf));
    roads.push(...some.flat().map(shape));
  }
  TrackMap.roads = roads;
  [caseView.map, started.get("lanes")].forEach((map) => map?.redraw());
  document.body.dataset.roads = roads.length;
}

caseView.start();
showView(DATA.model ? "trips" : "quality");
queue.start();
setTimeout(loadRoads, 50);
