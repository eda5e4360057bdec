# Online learning against retraining, on Sinhala parts of speech.
name: sinhala_pos
data:
  corpus: ucsc-pos
  mirrors: [../../shared/corpora]
stream: {steps: 4}
learners: [crf, bilstm-crf, crfsuite]
regimes: [online, batch]
seeds: [0]
forecast: {target: 0.90}
