# Word embeddings, four mini-batches, no rehearsal, online against batch, and a log fit.
name: paper_pos
note: >-
  This follows the method of Kothalawala, Weerasinghe and Kumarasinghe (2019), but with its own split and settings,
  so its figures are not comparable with theirs.
data:
  corpus: ucsc-pos
  mirrors: [../../shared/corpora]
  split: sentences
stream: {steps: 4}
learners:
  - {type: embedding-crf, embeddings: words, replay: 0}
  - {type: bilstm-crf, name: word-bilstm-crf, embeddings: words, linear: 0, dropout: 0.5, replay: 0}
regimes: [online, batch]
seeds: [0]
forecast: {target: 0.90, extra_points: false}
