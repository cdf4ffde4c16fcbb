// The chart of a trip's readings against time, in bands that share one axis.

class Timeline {
  static LEFT = 34;

  constructor(canvas, onHover) {
    Object.assign(this, { canvas, fixes: [], findings: [], bands: [], cursor: null });
    canvas.onpointermove = (event) => {
      const away = (fix) => Math.abs(this.x(fix.time) - event.offsetX);
      if (this.fixes.length) onHover(this.fixes.reduce((best, fix) => (away(fix) < away(best) ? fix : best)));
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(fixes, findings) {
    const has = (name) => fixes.some((fix) => !Number.isNaN(fix[name]));
    const reported = (name) => ({ name, colour: colour("reported") });
    const speeds = [{ name: "implied_kmh", colour: colour("track") }, reported("speed_kmh")];
    this.bands = [
      { title: say("Speed, km/h"), share: 2.4, low: 0, lines: speeds },
      has("heading_deg") && { title: say("Heading, °"), share: 1, low: 0, high: 360, lines: [reported("heading_deg")] },
      has("altitude_m") && { title: say("Altitude, m"), share: 1, lines: [reported("altitude_m")] },
      has("load_t") && { title: say("Load, t"), share: 0.8, low: 0, lines: [reported("load_t")] },
    ].filter(Boolean);
    Object.assign(this, { fixes, findings, cursor: null });
    this.canvas.style.setProperty("--bands", this.bands.length);
    this.draw();
  }

  x(time) {
    const [start, end] = [this.fixes[0].time, this.fixes.at(-1).time];
    return Timeline.LEFT + ((time - start) / (end - start || 1)) * (this.canvas.clientWidth - Timeline.LEFT - 6);
  }

  draw() {
    if (!this.canvas.clientWidth || !this.fixes.length) return;
    const { pen, height } = freshCanvas(this.canvas);
    const { fixes } = this;
    const shade = (start, end, fill) => {
      const [left, right] = [Math.max(this.x(start), Timeline.LEFT), this.x(Math.min(end, fixes.at(-1).time))];
      Object.assign(pen, { fillStyle: fill }).fillRect(left, 0, Math.max(right - left, 1.5), height - 18);
    };
    for (const { first, last } of runs(fixes, (fix) => fix.stopped)) shade(fixes[first].time, fixes[last].time, "#c9851722");
    fixes.forEach((fix, k) => {
      if (k && (fix.unobserved || fix.device_fault)) shade(fixes[k - 1].time, fix.time, "#64748b26");
    });
    this.findings.forEach((finding) => shade(finding.start, finding.end, "#d92d201f"));

    let top = 0;
    const shares = this.bands.reduce((sum, band) => sum + band.share, 0);
    for (const band of this.bands) {
      band.height = ((height - 18) * band.share) / shares;
      this.drawBand(pen, band, top);
      top += band.height;
    }
    this.drawAxis(pen, height);
    if (this.cursor) Object.assign(pen, { fillStyle: colour("ink") }).fillRect(this.x(this.cursor.time), 0, 1, top);
  }

  drawBand(pen, band, top) {
    const trusted = this.fixes.filter((fix) => !fix.device_fault);
    const values = band.lines.flatMap(({ name }) => trusted.map((fix) => fix[name])).filter(Number.isFinite);
    const low = band.low ?? Math.floor(Math.min(...values) / 10) * 10;
    const high = band.high ?? Math.ceil(Math.min(Math.max(low + 1, ...values), low + 9000) / 10) * 10;
    const bottom = top + band.height - 3;
    const y = (value) => bottom - ((value - low) / (high - low)) * (band.height - 21);
    Object.assign(pen, { fillStyle: colour("line") }).fillRect(Timeline.LEFT, bottom, this.canvas.clientWidth, 1);
    for (const line of band.lines) {
      pen.beginPath();
      const fixes = line.name === "implied_kmh" ? trusted : this.fixes;
      fixes.forEach((fix, k) => {
        const [value, before] = [fix[line.name], fixes[k - 1]];
        const wraps = line.name === "heading_deg" && Math.abs(value - before?.heading_deg) > 180;
        if (line.name === "implied_kmh" && fix.unobserved && before) {
          pen.moveTo(this.x(before.time), y(value)); // A silence shows its mean speed as a level line.
          pen.lineTo(this.x(fix.time), y(value));
        } else if (wraps || (fix.unobserved && !before?.device_fault) || Number.isNaN(before?.[line.name])) {
          pen.moveTo(this.x(fix.time), y(value));
        } else pen.lineTo(this.x(fix.time), y(value));
      });
      Object.assign(pen, { strokeStyle: line.colour, lineWidth: line.name === "implied_kmh" ? 2.2 : 1.2 }).stroke();
    }
    Object.assign(pen, { fillStyle: colour("soft"), textAlign: "right" });
    pen.fillText(high, Timeline.LEFT - 5, y(high) + 6);
    pen.fillText(low, Timeline.LEFT - 5, bottom);
    Object.assign(pen, { textAlign: "left" }).fillText(band.title, Timeline.LEFT + 3, top + 12);
  }

  drawAxis(pen, height) {
    const [start, end] = [this.fixes[0].time, this.fixes.at(-1).time];
    const least = ((end - start) / this.canvas.clientWidth) * 70;
    const minutes = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].find((m) => 60 * m >= least);
    const step = minutes ? 60 * minutes : 86400 * Math.ceil(least / 86400);
    Object.assign(pen, { fillStyle: colour("soft"), textAlign: "center" });
    for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
      const x = Math.min(this.x(time), this.canvas.clientWidth - 16);
      pen.fillText(minutes ? timeOf(time) : dayOf(time).slice(5), x, height - 4);
    }
  }
}
