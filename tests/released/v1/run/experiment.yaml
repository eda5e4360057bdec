data: {corpus: sample}
stream: {steps: 2}
learners: [unigram, {type: crf, max_megabytes: 0.05, memory: 100}, {type: bilstm-crf, name: small, dimensions: 4, hidden: 2, epochs: 1, max_megabytes: 0.02, memory: 100}]
regimes: online
