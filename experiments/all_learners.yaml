# Every learner, trained once on the same data: score against training time.
# To compare them on a stream too, set `steps: 4` and `regimes: [online, batch]`.
name: all_learners
data:
  corpus: multiner-si
  mirrors: [../../shared/corpora]
stream: {steps: 1}
learners:
  - unigram
  - hmm
  - brill
  - maxent
  - perceptron
  - crf
  - crfsuite
  - embedding-crf
  - bilstm
  - bilstm-crf
  - textbook-bilstm-crf
  - seq2seq
  # Needs the `transformers` extra, and downloads XLM-R. With no cache, its time includes the encoder's.
  - {type: transformer-crf, cache_megabytes: 0}
regimes: [batch]
seeds: [0]
