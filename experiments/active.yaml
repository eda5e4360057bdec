# The tagger chooses what to label next, beside random order: how much labelling does that save?
name: active
data:
  corpus: multiner-si
  mirrors: [../../shared/corpora]
stream: {batch_size: 40, steps: 36, order: active}
learners: [crf]
regimes: [online]
seeds: [0, 1, 2]
