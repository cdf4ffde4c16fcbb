# Written by `haulwatch init`, which replaces it. Settings are in params.yaml.
stages:
  simulate:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage simulate
    deps: [data/inbox/gps, src/haulwatch]
    params: [simulation]
    outs: [data/simulated]
  ingest:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage ingest
    deps: [data/inbox/gps, data/simulated, src/haulwatch]
    params: [input]
    outs: [data/ingested]
  validate:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage validate
    deps: [data/ingested, src/haulwatch]
    params: [validation]
    outs: [data/validated]
  cut:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage cut
    deps: [data/validated, src/haulwatch]
    params: [trips, input.timezone]
    outs: [data/trips]
  filter_deviations:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage filter_deviations
    deps: [data/trips, src/haulwatch]
    params: [filling, lanes, training, dtw_lof]
    outs: [data/deviations, data/detectors/dtw_lof]
  train_bilstm_svdd:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage train_bilstm_svdd
    deps: [data/trips, data/deviations, data/inbox, src/haulwatch]
    params: [training, bilstm_svdd]
    outs: [data/detectors/bilstm_svdd]
  assemble:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage assemble
    deps: [data/deviations, data/detectors/dtw_lof, data/detectors/bilstm_svdd, src/haulwatch]
    params: [input, validation, trips, filling, lanes, training, dtw_lof, bilstm_svdd, verdict]
    outs: [data/model]
  score:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage score
    deps: [data/validated, data/trips, data/model, src/haulwatch]
    params: [report]
    outs: [data/scored]
  evaluate:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage evaluate
    deps: [data/scored, data/simulated, data/inbox, src/haulwatch]
    outs: [data/evaluation]
metrics: [data/evaluation/metrics.json]
plots:
- data/evaluation/roc.csv: {title: ROC, x: false_positive_rate, y: recall}
- data/evaluation/precision_recall.csv: {title: Precision and recall, x: recall, y: precision}
- data/evaluation/score_groups.csv: {title: Fraud rate in ten score groups, x: predicted, y: actual}
