# Many small batches, where retraining grows dearer at every step and an update does not.
name: long_stream
data:
  corpus: multiner-si
  mirrors: [../../shared/corpora]
stream: {steps: 32}
learners:
  - crf
  - {type: crf, name: tenth-memory, memory: 6200}  # tokens: a tenth of the training data
regimes: [online, batch]
seeds: [0, 1, 2]
forecast: {target: 0.68}
