# A quick try of the tool on the bundled Sinhala sample, which is model-written and model-labelled.
name: sample
data: {corpus: sample}
stream: {steps: 4}
learners: [crf, crfsuite]
regimes: [online, batch]
seeds: [0, 1, 2]
forecast: {target: 0.80}
