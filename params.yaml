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

# Tables to read, as in tracks: {url: 'postgresql://me@db/fleet', table: fixes, cursor: id}.
databases:

# When a row, or a whole file, is unusable.
validation:
  # A file with a larger share of unusable rows is refused. Its repeats do not count.
  max_unusable_share: 0.5
  # Two rows for one instant are duplicates within this distance, and conflict beyond it.
  same_place_m: 25.0

# How fixes are flagged and cut into legs.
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
  # A stop this long ends a leg, and may end a haul. Fuelling and short breaks do neither.
  long_stop_s: 1800.0
  # A longer wait for a trusted fix is a silence, unless the feed is that sparse throughout.
  silence_s: 180.0
  # The straight-line pace assumed in a silence. The rest of its time counts as standing.
  unseen_speed_kmh: 40.0
  # A move within this distance is shunting in a yard, and no leg.
  min_trip_m: 500.0
  # A given trip_id that returns after this long is a new trip, as with a daily route number.
  reuse_gap_s: 72000.0

# How legs are joined into hauls, and how sites are learned.
joining:
  # Whether to join them. Otherwise each leg between two long stops is a trip.
  enabled: true
  # A leg that stays within this distance of its start is a shuffle, and no haul by itself.
  yard_m: 1000.0
  # Turning back is judged over this distance, an hour's drive, so a side trip is no turn.
  turn_m: 50000.0
  # A shorter errand during a rest, or a shorter unseen move, is no haul by itself.
  errand_m: 10000.0
  # A longer stay ends a haul wherever it is. A day off with the nights around it does not.
  longest_rest_s: 129600.0
  # A delivery round is back at its start within this time.
  round_s: 57600.0
  # It has at least this many long stops. With fewer, it is a haul out and a haul back.
  round_stops: 3
  # The radius of a learned site, which must hold a plant's gate, queue and docks.
  site_m: 2000.0
  # A stay this long, more than any night's rest, counts towards a site as turning back does.
  site_stay_s: 72000.0
  # A place becomes a site once this many visits have counted towards it.
  site_ends: 2
  # They must also be this share of the visits that are as long, or else it is a rest stop.
  site_share: 0.5

# How a waybill is matched to its track.
hauls:
  # The truck may have left or arrived this long outside the signed times.
  sign_off_s: 21600.0
  # A stop this near counts as at the site, whose coordinates are often just an address.
  site_radius_m: 2000.0
  # A truck with only a dispatch time may leave this much later, as after a weekend.
  dispatch_wait_s: 172800.0

# The places where your trucks load and unload.
sites:
  # Each has a name, and either lat, lon and radius_m, or a polygon of rings of [lon, lat].
  given: []

# How gaps in speed, heading, altitude and load are filled.
filling:
  # Up to this skewness, gaps take the mean of the values. Beyond it, the median.
  max_skewness: 0.5
  # A vehicle with this many values gets its own fill value. Others take the fleet's.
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
  # This share of a lane's trips must have about its median length, or they are mere rounds.
  alike_share: 0.4

# What all detectors' training shares.
training:
  # The same seed and data give the same model.
  seed: 0
  # The history is a sample of whole trips that hold at most about this many fixes.
  max_fixes: 2000000
  # If the sample has fewer trips of a lane, the route detectors get outlines of more.
  lane_trips: 48
  # The most outlines for all lanes together. The default is enough for 2,000 lanes.
  max_outlines: 20000
  # This many trips of each vehicle, beyond the sample, show its tracker's usual errors.
  vehicle_trips: 32
  # This share of trips is kept out of a network's training, to set its threshold on.
  held_out_share: 0.25
  # A trip with a higher score_dtw_lof deviates, and the other detectors do not learn from it.
  deviation_score: 2.0

# When a trip is called suspicious, or unverifiable.
verdict:
  # The share of honest trips that may be flagged, by all detectors together.
  false_alarm_share: 0.01
  # One check may use this part of that share, since about ten can err on any one feed.
  check_share: 0.1
  # A trip with fewer trusted fixes is unverifiable.
  min_fixes: 2
  # So is one with a smaller share of trusted fixes, or of observed distance.
  min_observed_share: 0.5
  # A tracker is wild on a trip with this many jumps, and its odd motion then accuses nobody.
  wild_jumps: 4
  # That also takes this share of device faults.
  wild_share: 0.05
  # A finding on this many trips of one vehicle may be a habit, which is one case.
  habit_trips: 4
  # They must be this share of the trips that the vehicle made from the first to the last.
  habit_share: 0.3
  # Decisions move a limit once that would have saved this many needless reviews.
  min_labels: 8
  # A missed fraud then weighs as much as this many needless reviews.
  miss_cost: 10.0

# What report.html and review.xlsx show.
report:
  # The language of the report, the workbook and the reasons: en or zh.
  language: en
  # The highest-ranked trips are listed. trips.csv has them all.
  max_trips: 5000
  # The first of those get a map and a timeline, at about 6 KB each.
  max_maps: 1200
  # A tile server, as https://HOST/{z}/{x}/{y}.png. It learns which places the analyst views.
  tiles: null
  # The first day of the period over which carriers, drivers and customers are ranked.
  rank_from: null
  # The last day of that period. In report.html, the reader can choose another period.
  rank_to: null

# The review desk, which `haulwatch review` and `haulwatch serve` start.
review:
  # The port on 127.0.0.1 at which it listens.
  port: 4280
  # The address at which colleagues reach it through a proxy, as https://HOST.
  url: null

# Who is told about findings and failures. With no receiver, nothing is sent.
alerts:
  # Apprise URLs. In place of a key, write ${NAME} and put it in that environment variable.
  to: []
  # Environment variables that hold further URLs, with spaces between them.
  to_env: []
  # An update that has more findings than this sends one digest in their place.
  max_at_once: 10

# How the trucks that are on the road are watched.
live:
  # A live update judges this much of the latest driving of each truck that has moved.
  driving_h: 3.0
  # A tracker that sends nothing for this long, on a loaded truck that was driving, is silent.
  silent_tracker_min: 15.0
  # Whether a truck with no scale and no open waybill counts as loaded too.
  assume_loaded: false
  # A database is silent after this long with no new fixes, if trucks were driving.
  silent_feed_min: 15.0

# When a workspace reports drift, or a silent feed.
watch:
  # The trips of this many days are compared with those before.
  recent_days: 3
  # This many days before them show what is usual.
  usual_days: 28
  # A figure has drifted once it is this multiple of the usual one, or this fraction of it.
  min_ratio: 1.5
  # The feed is silent after this long with no new fixes: a nightly export has been missed.
  silent_feed_h: 36.0
  # A vehicle is silent after this long with no fix while others report. It spans a weekend.
  silent_vehicle_days: 4

# When a retrained model replaces the serving one.
promotion:
  # The two are compared on the latest held-out trips, and the labelled ones, up to this size.
  max_fixes: 300000
  # A false alarm weighs as much as this many missed forgeries, since most trips are honest.
  false_alarm_cost: 3.0
  # So many unlabelled trips may be real anomalies. Flagging fewer than that earns nothing.
  anomalous_share: 0.1
  # Standard errors by which the new model may trail, as chance would have it.
  tolerance: 1.0
  # A model that knew less than this share of the stored rows is replaced by the next update.
  provisional_share: 0.25

# When `haulwatch serve` runs each flow, in cron notation. null means only on request.
schedule:
  # Score what is new in the inbox and in the databases, and write the results.
  scoring: '*/15 * * * *'
  # Judge the trucks that are on the road. This runs only if a database holds fixes.
  live: '* * * * *'
  # Report on the data's quality.
  quality: 50 6 * * *
  # Train on the stored history, and promote the model if it is no worse.
  retraining: 5 2 * * 0
  # The zone of these times. By default it is the zone of the input.
  timezone: null
  # The workspace's own Prefect server deletes older runs, with their logs and artifacts.
  keep_runs_days: 30

# Where the work runs. By default, in this process.
cluster:
  # The address of a Dask scheduler, such as tcp://127.0.0.1:8786.
  scheduler: null
  # For one-shot jobs: a folder that every worker sees at the same path.
  shared_folder: null

# The simulated fleet.
simulation:
  # Whether `dvc repro` uses it while data/inbox/gps holds no files. It is never mixed in.
  when_inbox_is_empty: true
  # Decides the roads and the trips.
  seed: 0
  # Trucks that shuttle between two depots.
  vehicles: 24
  # Half of them loaded, and half the way back.
  trips_per_vehicle: 16
  # Each gives two lanes.
  depot_pairs: 4
  # The time between fixes.
  step_s: 20.0
  # Of trips, with a detour or a falsified track. As many waybills again are false.
  anomalous_share: 0.05
  # Of the honest trips, with a device fault.
  faulty_share: 0.1
  # Further trucks, which haul for days to a far site and back. Two of them share a driver.
  long_haul_vehicles: 6
  # Further trucks, which drive a delivery round each day and have no waybills.
  delivery_vehicles: 1
  # The trucks are shared among this many carriers. With 0, waybills name nobody.
  carriers: 4
  # The last carrier also falsifies this share of its waybills that would have been honest.
  cheating_share: 0.4
  # This share of the honest waybills gives only the sites' names, or only a dispatch time.
  incomplete_share: 0.05

# Route deviation within a lane.
dtw_lof:
  # Whether to train and use this detector.
  enabled: true
  # It may raise this multiple of the usual share of false alarms.
  weight: 0.4
  # A finding needs a route at least this many times as isolated as its neighbours are.
  min_score: 5.0
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # The DTW cost weighs position (m), speed (km/h), heading (degrees) and acceleration (m/s2).
  weights: [1.0, 0.0, 0.0, 0.0]
  # A trip of the lane's median length is resampled to this many points.
  points: 64
  # Points are at least this far apart, because closer ones would compare GPS noise.
  min_spacing_m: 50.0
  # A trip is compared with at most this many trips of its lane, which bounds its cost.
  max_references: 256
  # LOF is taken at each of these k, as shares of the references. The paper uses one k.
  neighbour_shares: [0.02, 0.05, 0.15, 0.4]
  # No k is smaller than this.
  min_neighbours: 3
  # A lane with fewer well-observed trips is not judged.
  min_references: 8
  # A finding must enclose this area with the nearest routes, which no move in a yard does.
  min_area_km2: 0.3

# Speed, heading, altitude or motion that does not fit the track around it.
bilstm_svdd:
  # Whether to train and use this detector.
  enabled: true
  # Its part of the false-alarm budget is small, so that alone it accuses only when sure.
  weight: 0.02
  # A finding needs a stretch that lies, on average, well outside the sphere. Its edge is 1.
  min_score: 1.2
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # Denser fixes are thinned to this step: between them there is only noise.
  min_step_s: 10.0
  # The network reads this many fixes at once.
  window: 32
  # Each LSTM has this width.
  hidden: 32
  # Dropout applies before the dense layer.
  dropout: 0.1
  # This is the highest learning rate of Adam. The paper's is 0.001, for far longer.
  learning_rate: 0.02
  # Training makes at most this many passes over the windows.
  max_epochs: 256
  # It also ends after this many batches.
  max_steps: 500
  # Training stops after this many epochs without a gain on held-out windows.
  patience: 4
  # Training samples this many thinned fixes, so that it does not grow with the fleet.
  max_fixes: 40000
  # The sphere leaves out this share of the history's residuals.
  outside_share: 0.05
  # The SVDD's RBF kernel is wide, so that scores keep rising far outside the sphere.
  gamma: 0.02
  # A trip's score is the mean over its worst run of this many moving fixes.
  stretch_fixes: 16

# A classifier of routes as sequences of grid cells. It uses labels where there are any.
grid_rnn:
  # Whether to train and use this detector.
  enabled: true
  # It may raise this multiple of the usual share of false alarms.
  weight: 0.1
  # A finding needs these odds that the route is anomalous, as networks are overconfident.
  min_score: 1000000.0
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # These are the paper's three networks. Only attention can point to a stretch by itself.
  variant: attention
  # A cell is at least this wide.
  cell_m: 100.0
  # On a long lane, cells grow until a typical trip crosses about this many.
  cells_per_trip: 48
  # The embedding and the recurrent layers have this width. The paper's is 64.
  width: 24
  # The network has this many recurrent layers. The paper stacks five.
  layers: 1
  # Dropout applies to the embedding, and between layers.
  dropout: 0.5
  # Each anomalous route adds this many negative samples, up to one for two normal routes.
  negatives: 5
  # This many networks are trained, and each leaves out a part of the history.
  folds: 3
  # This is the highest learning rate of Adam.
  learning_rate: 0.005
  # This is the weight decay of Adam.
  weight_decay: 0.01
  # Each network trains for at most this many epochs.
  max_epochs: 8
  # It also stops after this many batches.
  max_steps: 200
  # Training samples this many normal trips, so that it does not grow with the fleet.
  max_trips: 1500

# Records of speed, turning, odometer and load that do not follow from those before them.
mutation_lstm:
  # Whether to train and use this detector.
  enabled: true
  # Its part of the false-alarm budget is small, so that alone it accuses only when sure.
  weight: 0.02
  # A finding needs a stretch whose records are, on average, about 80% likely to be mutated.
  min_score: 1.5
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # Denser fixes are thinned to this step.
  min_step_s: 5.0
  # A prediction has seen at least this many earlier records, where there are so many.
  context: 10
  # The LSTM has this width, and the discriminator is twice as wide.
  hidden: 32
  # False gives the paper's control, a plain LSTM.
  transform_gate: true
  # Mutations reach this share of the way to a feature's least or greatest value.
  mutation_lambda: 1.0
  # This is the highest learning rate of both networks.
  learning_rate: 0.02
  # Each network trains for at most this many epochs.
  max_epochs: 15
  # The LSTM also stops after this many batches. The discriminator may take five times more.
  max_steps: 250
  # Training samples this many thinned fixes, so that it does not grow with the fleet.
  max_fixes: 40000
  # A trip's score is the mean over its worst run of this many moving fixes.
  stretch_fixes: 16

# A trip's whole manner of driving, against a dictionary of normal trips.
sdae_sparse:
  # Whether to train and use this detector.
  enabled: true
  # Its part of the false-alarm budget is small, so that alone it accuses only when sure.
  weight: 0.02
  # A finding needs at least this much of the trip left unexplained. All of it is 1.
  min_score: 0.35
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # Denser fixes are thinned to this step.
  min_step_s: 10.0
  # A window is three parts of this many steps.
  part_steps: 7
  # Each window starts this many steps after the one before.
  stride: 2
  # A trip with fewer windows is not judged.
  min_windows: 4
  # Each autoencoder's layers have these widths, down to the bottleneck.
  widths: [32, 16]
  # Training adds this much noise to the inputs, in standard deviations.
  noise: 0.2
  # Each unit is drawn to this mean activation.
  sparsity: 0.2
  # This is the weight of the KL term, which draws the units to that activation.
  sparsity_weight: 0.1
  # This is the weight decay of the autoencoders.
  weight_decay: 1.0e-05
  # Each layer trains for at most this many epochs.
  max_epochs: 15
  # It also stops after this many batches.
  max_steps: 400
  # There are at most this many words for appearance and for motion, as in the paper.
  words: [370, 430]
  # The vocabulary shrinks until a typical trip has this many windows for each word.
  windows_per_word: 3.0
  # Each bag gets this many windows of the average trip, so that a short trip is not odd.
  smoothing: 20.0
  # Normal trips form this many clusters, which the fusion weights should keep apart.
  classes: 4
  # Neither view may weigh less.
  min_weight: 0.3
  # The dictionary holds at most this many trips.
  atoms: 800
  # This is the lambda of the sparse reconstruction.
  penalty: 0.2
  # Training samples this many thinned fixes, so that it does not grow with the fleet.
  max_fixes: 60000

# Physical evidence. The value of each check is the least that can make a finding.
motion:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # The values of all checks are multiplied by this.
  min_score: 1.0
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # Denser fixes are thinned to this step.
  min_step_s: 10.0
  # This limits log(covered / reported distance) in four minutes. Tyres explain far less.
  speed_under: 0.18
  # This limits the reverse ratio, which is allowed more because steps cut the corners.
  speed_over: 0.22
  # This limits the mean gap between reported and implied speed, in eight minutes.
  speed_off_kmh: 9.0
  # This limits the mean gap between heading and course, in four minutes.
  heading_off_deg: 22.0
  # This limits the share by which the odometer outruns the track, in fifteen minutes.
  odometer_lead: 0.15
  # This limits the mean departure from an even climb in four minutes. GPS noise is a third.
  altitude_off_m: 25.0
  # This speed must last four minutes. It is above any limit for trucks in Europe or China.
  speeding_kmh: 110.0
  # This limits the minutes gained on a truck a fifth above the fleet's top speed there.
  gained_min: 0.45
  # This limits the minutes within 30 m of a straight, even motion. Real driving drifts more.
  ruled_min: 14.0
  # This limits the minutes of driving with a frozen position. Most tunnels take less.
  frozen_min: 5.0
  # This limits the minutes of driving with no fix at all. A tunnel of 10 km takes less.
  dark_min: 8.0
  # This limits the minutes between a leap and the leap back. A reflection lasts seconds.
  shifted_min: 3.0
  # This limits the minutes of a stop where no other truck stops. A driver's break is shorter.
  lone_stop_min: 60.0

# Stretches that a program made.
texture:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # A finding needs a stretch with these summed log-odds of forgery.
  min_score: 10.0
  # A score this high makes a finding, however wild the history is.
  sure_score: 40.0
  # Denser fixes are thinned to this step.
  min_step_s: 10.0
  # It learns from these kinds of forgery.
  kinds: [straight, routed]
  # The network has this width.
  hidden: 48
  # Early stopping may end training sooner.
  max_epochs: 12
  # Training samples this many thinned fixes, so that it does not grow with the fleet.
  max_fixes: 200000
  # Each fix is varied and forged up to this many times, until there are `max_fixes`.
  repeats: 12

# Tracks that repeat another trip's, second by second.
copies:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # A finding needs this many eventful minutes in step, or half as many if they are exact.
  min_score: 6.0
  # A score this high makes a finding, however wild the history is.
  sure_score: 20.0
  # Denser fixes are thinned to this step.
  min_step_s: 10.0
  # It searches at these playback speeds, and finds those within 2% too. -1 is backwards.
  rates: [1.0, 0.95, 1.05, 0.9, 1.1, -1.0]
  # Two tracks keep step within this distance, and a little more in a sparse feed.
  within_m: 35.0
  # A minute counts in full if the speed changes by this much more than noise would.
  eventful_kmh: 4.0
  # Trucks that keep step with less time between them are a convoy.
  convoy_s: 900.0
  # With less time between them, they are two trackers in one cab. No truck follows so close.
  twin_s: 2.0
  # A trip may leap back and repeat its own fixes for this many minutes, as a buffer might.
  looped_min: 3.0
  # Each trip is aligned with this many others.
  candidates: 5

# Stretches that few other trips of the lane come near.
corridor:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # A finding needs this many times the straying that a quarter of the lane's trips exceed.
  min_score: 5.0
  # If set, a score this high makes a finding, however wild the history is.
  sure_score: null
  # A trip of the lane's median length is resampled to this many points.
  points: 96
  # Points are at least this far apart, because closer ones would compare GPS noise.
  min_spacing_m: 40.0
  # At most this many of a lane's trips make up its corridor.
  max_references: 320
  # A lane with fewer well-observed trips is not judged.
  min_references: 8
  # A road is usual once this share of the other trips take it.
  usual_share: 0.02
  # A road is a main road once this share take it. Leaving the main roads counts a little too.
  main_share: 0.15
  # Driving across the others' direction counts as about this many spacings away.
  direction: 3.0
  # The score also grows with this power of a length beyond that of most of the lane's trips.
  length_power: 1.0
  # Loops and spurs raise the score once they waste about this share of the lane's length.
  waste_share: 0.02
  # A finding must lead this far from the usual roads, which is out of any yard.
  min_off_m: 300.0
  # Or else it must waste this distance in a loop.
  min_waste_m: 1000.0

# Leaving the way that other trips took between the same two places, on any lane or none.
detours:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # A finding needs this product of the added km and the share of the detour that they are.
  min_score: 4.0
  # A score this high makes a finding, however many detours the history holds.
  sure_score: 15.0
  # A way is known once this many other trips have passed both places.
  min_others: 3
  # A road is usual if more than this share of them took it.
  usual_share: 0.1
  # The model keeps about this many trips of each road, which bounds its size.
  trips_per_road: 24

# Side trips, unloading on the way, and doubling back.
side_trips:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # The score is the worst incident as a multiple of its limit.
  min_score: 1.0
  # A side trip or unloading this high makes a finding, as its limit follows the fleet.
  sure_score: 1.0
  # A side trip stands for this many minutes. Fuelling or a meal takes less.
  stop_min: 45.0
  # It drives this far from its way, and as far back. Truck stops lie nearer to the road.
  spur_km: 2.5
  # Its stop is this far from the rest of the route, and so is not across a dual carriageway.
  off_the_way_m: 1000.0
  # The load must fall by this much, and by a tenth, to show unloading.
  load_t: 1.0
  # A loop with no stop must add this much. A missed motorway exit costs less.
  doubling_km: 25.0
  # A trip that turns back or unloads this often is a delivery round, and its stops are calls.
  round_stops: 3
  # A limit is at least this multiple of what 85% of the history's trips stay within.
  headroom: 2.0

# Waybills against their tracks and each other.
waybill:
  # Whether to train and use this detector.
  enabled: true
  # Each of its checks may raise this multiple of the usual share of false alarms.
  weight: 1.0
  # The score is the worst check as a multiple of its limit.
  min_score: 1.0
  # A score this high makes a finding, however wild the history is.
  sure_score: 1.5
  # The truck must have stayed this far from a site. Nearer may be a wrong address.
  miss_km: 3.0
  # A truck that moved less did no haul.
  min_haul_km: 1.0
  # A waybill may be created this long after its haul, for slow paperwork.
  late_s: 3600.0
  # Billed distance may exceed the track's by this share, for unseen bends and for tables.
  distance_share: 0.2
  # Billed distance may exceed that by this much more.
  distance_km: 5.0
  # An amount may be this multiple of the usual one, or more where prices vary widely.
  amount_ratio: 1.6
  # One driver's two trucks must both drive for this long. Less may be a handover.
  two_trucks_s: 1800.0
