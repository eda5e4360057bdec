# A corpus in file order, where the subject changes as it goes: is the start forgotten by the end?
name: drift
data:
  corpus: multiner-si
  mirrors: [../../shared/corpora]
  split: sentences  # so that every batch has test sentences from its own documents
stream: {steps: 10, order: file}
learners:
  - {type: crf, name: rehearsal}
  - {type: crf, name: no-rehearsal, replay: 0}
regimes: [online]
seeds: [0, 1, 2]
