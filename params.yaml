# How to read the files.
input:
  # The zone of times that state none, and of the results, such as Asia/Shanghai. Else UTC.
  timezone: null
  # wgs84, gcj02 (Amap, most Chinese platforms) or bd09 (Baidu).
  datum: wgs84
  # dmy, mdy or ymd, where nothing in the file settles a date such as 03/04/2026.
  date_order: null
  # The decimal mark, where nothing in the file settles a number such as 1,234.
  decimal: null
  # The encoding of text files, where their start does not show it.
  encoding: null
  # Headers that are not recognised, as in {time: recorded, vehicle_id: lorry}.
  columns: {}
  # The column names of files that have no header, as in [lat, lon, vehicle_id, time].
  header: []
  # Units that no header states, as in {speed_kmh: knots, odometer_km: m}.
  units: {}
  # The settings above for some files only, by pattern: {'amap/*.csv': {datum: gcj02}}.
  sources: {}

# When a row, or a whole file, is unusable.
validation:
  # A file with a larger share of unusable rows stops the run. Duplicates do not count.
  max_unusable_share: 0.5
  # Two rows for one instant are duplicates within this distance, and conflict beyond it.
  same_place_m: 25.0

# How fixes are marked and cut into trips.
trips:
  # No road vehicle moves faster. A faster step is a jump.
  max_speed_kmh: 200.0
  # What a step may add to that, for position noise and clocks that round to a second.
  jump_slack_m: 100.0
  # A stretch that drives coherently for this long is kept, however far it jumped.
  believe_after_s: 7200.0
  # One position is frozen once speed or odometer claim this much travel.
  frozen_m: 500.0
  # A parked tracker drifts within this distance.
  stop_radius_m: 100.0
  # The shortest stop: longer than a red light.
  min_stop_s: 180.0
  # A stop this long ends a trip. Fuelling and short breaks stay inside it.
  long_stop_s: 1800.0
  # A longer wait for a trusted fix is a silence, unless the feed is that sparse throughout.
  silence_s: 180.0
  # The straight-line pace assumed in a silence. The rest of its time counts as standing.
  unseen_speed_kmh: 40.0
  # A move within this distance is shunting in a yard, not a trip.
  min_trip_m: 500.0
  # A given trip_id that returns after this long is a new trip, as with a daily route number.
  reuse_gap_s: 72000.0

# How gaps in speed, heading, altitude and load are filled.
filling:
  # Up to this skewness, gaps take the mean of the values. Beyond it, the median.
  max_skewness: 0.5
  # A vehicle with this many values gets its own fill value. Else it takes the fleet's.
  min_rows: 100

# How trips are grouped into lanes.
lanes:
  # Trips share a lane if their ends lie within this share of the distance between the ends.
  radius_share: 0.1
  # The least radius: a depot's size. A trip that ends this near its start has no lane.
  min_radius_m: 1000.0
  # The greatest such radius: the size of a city.
  max_radius_m: 15000.0
  # Fewer trips do not show what is usual.
  min_trips: 10
  # Trips too few for a lane join their neighbours within this multiple of the radius.
  widening: 2.0

# What all detectors' training shares.
training:
  # The same seed and data give the same model.
  seed: 0
  # The history is a sample of whole trips that hold at most about this many fixes.
  max_fixes: 5000000
  # Of trips, kept out of a network's training so that its threshold can be set on them.
  held_out_share: 0.25
  # A trip with a higher score_dtw_lof deviates, and the other detectors do not learn from it.
  deviation_score: 2.0

# When a trip is called suspicious, or unverifiable.
verdict:
  # The share of honest trips that may be flagged, by all detectors together.
  false_alarm_share: 0.01
  # A trip with fewer trusted fixes is unverifiable.
  min_fixes: 2
  # So is one with a smaller share of trusted fixes, or of observed distance.
  min_observed_share: 0.5

# What report.html shows.
report:
  # The highest-ranked trips are shown and drawn. trips.csv has them all.
  max_trips: 500

# The simulated fleet.
simulation:
  # Whether `dvc repro` uses it while data/inbox/gps holds no files. It is never mixed in.
  when_inbox_is_empty: true
  # Decides the roads and the trips.
  seed: 0
  # Trucks in the fleet.
  vehicles: 24
  # Half of them loaded, and half the way back.
  trips_per_vehicle: 16
  # Each gives two lanes.
  depot_pairs: 4
  # The time between fixes.
  step_s: 20.0
  # Of trips, with a detour or falsified readings.
  anomalous_share: 0.05
  # Of the honest trips, with a device fault.
  faulty_share: 0.1

# Route deviation within a lane.
dtw_lof:
  # Whether to train and use this detector.
  enabled: true
  # A finding needs a route at least this many times as isolated as its neighbours are.
  min_score: 2.0
  # Of position (m), speed (km/h), heading (degrees) and acceleration (m/s2) in the DTW cost.
  weights: [1.0, 0.0, 0.0, 0.0]
  # A trip of the lane's median length is resampled to this many points.
  points: 64
  # Closer points would compare GPS noise.
  min_spacing_m: 50.0
  # Trips of each lane that the others are compared with. This bounds the cost for each trip.
  max_references: 256
  # LOF is taken at each of these k, as shares of the references. The paper uses one k.
  neighbour_shares: [0.02, 0.05, 0.15, 0.4]
  # The least k.
  min_neighbours: 3
  # A lane with fewer well-observed trips is not judged.
  min_references: 8
  # A trip that was not seen for more of its distance has no route to judge.
  max_unobserved_share: 0.5

# Speed, heading, altitude or motion that does not fit the track around it.
bilstm_svdd:
  # Whether to train and use this detector.
  enabled: true
  # A finding needs a stretch that lies, on average, well outside the sphere. Its edge is 1.
  min_score: 1.2
  # Denser fixes are thinned to this step: between them there is only noise.
  min_step_s: 10.0
  # Fixes that the network reads at once.
  window: 32
  # The width of each LSTM.
  hidden: 32
  # Before the dense layer.
  dropout: 0.1
  # The paper's is 0.001.
  learning_rate: 0.005
  # Early stopping usually ends training long before this.
  max_epochs: 256
  # Epochs without a gain on held-out windows before training stops.
  patience: 4
  # Training samples this many thinned fixes, so that it does not grow with the fleet.
  max_fixes: 60000
  # Of the history's residuals, the share that the sphere leaves out.
  outside_share: 0.05
  # Of the SVDD's RBF kernel. It is wide, so that scores keep rising far outside the sphere.
  gamma: 0.02
  # A trip's score is the mean over its worst run of this many moving fixes.
  stretch_fixes: 16
