// The analyst's decisions. They stay in this browser until they are downloaded as labels.csv.

const decisions = {
  // Each report has its own decisions, and keeps them when its file is written again.
  key: `haulwatch:${location.pathname}`,
  // `filed` has the labels that the report was made with, and `fresh` those that were made since.
  filed: new Map(records(DATA.labels).map((label) => [label.trip_id, label])),

  read() {
    try {
      this.fresh = new Map(JSON.parse(localStorage.getItem(this.key) ?? "[]"));
    } catch {
      this.fresh ??= new Map();
    }
    for (const [id, decision] of this.fresh) {
      const filed = this.filed.get(id);
      const same = decision.label === filed?.label && (decision.note ?? "") === (filed.note ?? "");
      if (same) this.fresh.delete(id);
    }
  },

  of(trip) {
    const id = trip.labelled_as ?? trip.trip_id;
    return this.fresh.get(id) ?? this.filed.get(id) ?? { label: null, note: "" };
  },

  outcome(trip) {
    return { 1: "confirmed", 0: "cleared" }[this.of(trip).label];
  },

  set(trip, changes) {
    this.read(); // Another tab may have added some.
    const iso = (seconds) => (seconds == null ? "" : new Date(seconds * 1000).toISOString());
    const decision = { ...this.of(trip), ...changes, vehicle_id: trip.vehicle_id };
    Object.assign(decision, { trip_id: trip.trip_id, start: iso(trip.start), end: iso(trip.end) });
    decision.kind = decision.label ? decision.kind || trip.findings[0]?.kind : "";
    this.fresh.set(trip.labelled_as ?? trip.trip_id, decision);
    try {
      localStorage.setItem(this.key, JSON.stringify([...this.fresh]));
    } catch {
      $("unsaved").hidden = false;
    }
  },

  // The file also has the decisions that were filed before, so that it can replace the old one.
  download() {
    this.read();
    const columns = ["trip_id", "label", "kind", "vehicle_id", "start", "end", "note"];
    const cell = (value) => {
      const text = String(value ?? "").replace(/^'*[=+\-@\t\r]/, "'$&");
      return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    };
    const all = [...new Map([...this.filed, ...this.fresh]).values()];
    const rows = all.filter((decision) => decision.label != null || decision.note);
    const lines = [columns, ...rows.map((decision) => columns.map((name) => cell(decision[name])))];
    const text = "\ufeff" + lines.map((cells) => cells.join(",") + "\r\n").join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    element("a", { href, download: "labels.csv" }).click();
  },
};
decisions.read();
