# Written by `haulwatch init`, which replaces it. Settings are in params.yaml.
stages:
  cut:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage cut
    deps: [data/inbox, data/history.txt, src/haulwatch]
    params: [simulation, input, validation, trips, joining, hauls, sites]
    outs: [data/simulated, data/trips]
  assemble:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage assemble
    deps: [data/trips, data/inbox, src/haulwatch]
    params: [input, validation, trips, joining, hauls, sites, filling, lanes, training, dtw_lof, bilstm_svdd,
      grid_rnn, mutation_lstm, sdae_sparse, motion, texture, copies, corridor, detours, side_trips, waybill,
      verdict]
    outs: [data/model]
  score:
    cmd: PATH=".bin:.venv/bin:$PATH" haulwatch stage score
    deps: [data/simulated, data/trips, data/model, data/inbox, src/haulwatch]
    params: [report, sites]
    outs: [data/scored, data/evaluation]
metrics: [data/evaluation/metrics.json]
plots:
- data/evaluation/roc.csv: {title: ROC, x: false_positive_rate, y: recall}
- data/evaluation/precision_recall.csv: {title: Precision and recall, x: recall, y: precision}
- data/evaluation/score_groups.csv: {title: Fraud rate in ten score groups, x: predicted, y: actual}
