# Online learning against retraining, on Sinhala parts of speech.
name: sinhala_pos
data:
  corpus: ucsc-pos
  mirrors: [../../shared/corpora]
stream: {steps: 20, order: documents}  # as real batches come: each holds new documents
learners:
  - {type: crf, seeds: [0, 1, 2, 3, 4, 5]}
  # The slower learners have fewer seeds, and are retrained at only some of the steps.
  - {type: bilstm-crf, retrain_every: 5}  # a blend of a network and a linear CRF
  - {type: bilstm-crf, name: bilstm-crf-alone, linear: 0, retrain_every: 5}  # the network alone
  - {type: crfsuite, retrain_every: 10, seeds: [0]}  # which has nothing random in it
regimes: [online, batch]
seeds: [0, 1, 2]
forecast: {target: 0.86}
