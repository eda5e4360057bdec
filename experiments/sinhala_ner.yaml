# Online learning against retraining, on Sinhala named entities.
name: sinhala_ner
data:
  corpus: multiner-si
  mirrors: [../../shared/corpora]
stream: {steps: 4}
learners: [crf, bilstm-crf, crfsuite]
regimes: [online, batch]
seeds: [0]
forecast: {target: 0.80}
